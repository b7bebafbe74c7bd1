//! Fits a line to four points. A scope maps onto `Drop`, and its results onto a lifetime.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::os::raw::c_int;
use std::{mem, ptr};

const TCH_FLOAT32: c_int = 3;

/// A handle that cannot outlive the scope that owns it.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Handle<'s>(*mut c_void, PhantomData<&'s Scope>);

/// The layout of `tch_ints`, `tch_tensors` and every other list.
#[repr(C)]
struct List<T> {
    data: *const T,
    count: usize,
}

#[repr(transparent)]
struct Scope(*mut c_void);

type Raw = *mut c_void;
type Options = *const c_void;

extern "C" {
    fn tch_scope_open(parent: Raw) -> Scope;
    fn tch_scope_close(s: Raw) -> c_int;
    fn tch_tensor_from_data(
        s: Raw,
        data: *const c_void,
        bytes: usize,
        dtype: c_int,
        shape: List<i64>,
    ) -> Raw;
    fn tch_tensor_item(s: Raw, t: Handle) -> f64;
    fn tch_nn_linear(s: Raw, inputs: i64, outputs: i64, options: Options) -> Raw;
    fn tch_module_forward(s: Raw, m: Handle, input: Handle) -> Raw;
    fn tch_module_parameters(s: Raw, m: Handle) -> List<Raw>;
    fn tch_mse_loss(s: Raw, input: Handle, target: Handle) -> Raw;
    fn tch_backward(s: Raw, loss: Handle) -> c_int;
    fn tch_optim_sgd(s: Raw, parameters: List<Raw>, lr: f64, options: Options) -> Raw;
    fn tch_optimizer_zero_grad(s: Raw, o: Handle) -> c_int;
    fn tch_optimizer_step(s: Raw, o: Handle) -> c_int;
}

impl Scope {
    fn own(&self, result: Raw) -> Handle<'_> {
        Handle(result, PhantomData)
    }

    fn column(&self, values: &[f32]) -> Handle<'_> {
        let sizes = [values.len() as i64, 1];
        let shape = List {
            data: sizes.as_ptr(),
            count: sizes.len(),
        };
        let (data, bytes) = (values.as_ptr().cast(), mem::size_of_val(values));
        self.own(unsafe { tch_tensor_from_data(self.0, data, bytes, TCH_FLOAT32, shape) })
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        unsafe { tch_scope_close(self.0) };
    }
}

fn main() {
    unsafe {
        let s = tch_scope_open(ptr::null_mut());
        let (x, y) = (s.column(&[0., 1., 2., 3.]), s.column(&[1., 3., 5., 7.]));
        let line = s.own(tch_nn_linear(s.0, 1, 1, ptr::null()));
        let parameters = tch_module_parameters(s.0, line);
        let sgd = s.own(tch_optim_sgd(s.0, parameters, 0.1, ptr::null()));

        for _ in 0..300 {
            let step = tch_scope_open(s.0);
            tch_optimizer_zero_grad(step.0, sgd);
            let guess = step.own(tch_module_forward(step.0, line, x));
            tch_backward(step.0, step.own(tch_mse_loss(step.0, guess, y)));
            tch_optimizer_step(step.0, sgd);
        }

        // After an error this is NaN, and closing the scope logs the reason.
        let value = tch_tensor_item(s.0, s.own(tch_module_forward(s.0, line, s.column(&[10.]))));
        assert!(!value.is_nan());
        println!("f(10) = {value:.2}");
    }
}
