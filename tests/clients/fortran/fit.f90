! Fits a line to four points. Handles are c_ptr, and lists are small structs passed by value.
module torchc
    use, intrinsic :: iso_c_binding
    implicit none

    integer(c_int), parameter :: tch_ok = 0, tch_float32 = 3

    ! The layout of tch_ints, tch_tensors and every other list.
    type, bind(c) :: tch_list
        type(c_ptr) :: data
        integer(c_size_t) :: count
    end type

    interface
        type(c_ptr) function tch_scope_open(parent) bind(c)
            import
            type(c_ptr), value :: parent
        end function
        integer(c_int) function tch_scope_close(s) bind(c)
            import
            type(c_ptr), value :: s
        end function
        type(c_ptr) function tch_tensor_from_data(s, data, bytes, dtype, shape) bind(c)
            import
            type(c_ptr), value :: s
            type(*), intent(in) :: data(*)
            integer(c_size_t), value :: bytes
            integer(c_int), value :: dtype
            type(tch_list), value :: shape
        end function
        real(c_double) function tch_tensor_item(s, t) bind(c)
            import
            type(c_ptr), value :: s, t
        end function
        type(c_ptr) function tch_nn_linear(s, in, out, options) bind(c)
            import
            type(c_ptr), value :: s, options
            integer(c_int64_t), value :: in, out
        end function
        type(c_ptr) function tch_module_forward(s, m, input) bind(c)
            import
            type(c_ptr), value :: s, m, input
        end function
        type(tch_list) function tch_module_parameters(s, m) bind(c)
            import
            type(c_ptr), value :: s, m
        end function
        type(c_ptr) function tch_mse_loss(s, self, target) bind(c)
            import
            type(c_ptr), value :: s, self, target
        end function
        integer(c_int) function tch_backward(s, loss) bind(c)
            import
            type(c_ptr), value :: s, loss
        end function
        type(c_ptr) function tch_optim_sgd(s, parameters, lr, options) bind(c)
            import
            type(c_ptr), value :: s, options
            type(tch_list), value :: parameters
            real(c_double), value :: lr
        end function
        integer(c_int) function tch_optimizer_zero_grad(s, o) bind(c)
            import
            type(c_ptr), value :: s, o
        end function
        integer(c_int) function tch_optimizer_step(s, o) bind(c)
            import
            type(c_ptr), value :: s, o
        end function
    end interface
end module

program fit
    use torchc
    implicit none
    type(c_ptr) :: s, step, x, y, line, sgd
    real(c_double) :: prediction
    integer(c_int) :: status
    integer :: i

    s = tch_scope_open(c_null_ptr)
    x = column([real(c_float) :: 0, 1, 2, 3])
    y = column([real(c_float) :: 1, 3, 5, 7])
    line = tch_nn_linear(s, 1_c_int64_t, 1_c_int64_t, c_null_ptr)
    sgd = tch_optim_sgd(s, tch_module_parameters(s, line), 0.1_c_double, c_null_ptr)

    ! An error passes from each step to s, so one check at the end is enough.
    do i = 1, 300
        step = tch_scope_open(s)
        status = tch_optimizer_zero_grad(step, sgd)
        status = tch_backward(step, tch_mse_loss(step, tch_module_forward(step, line, x), y))
        status = tch_optimizer_step(step, sgd)
        status = tch_scope_close(step)
    end do

    prediction = tch_tensor_item(s, tch_module_forward(s, line, column([real(c_float) :: 10])))
    if (tch_scope_close(s) /= tch_ok) error stop
    print '(a, f0.2)', 'f(10) = ', prediction

contains

    type(c_ptr) function column(values)
        real(c_float), intent(in) :: values(:)
        integer(c_int64_t), target :: sizes(2)

        sizes = [size(values), 1]
        column = tch_tensor_from_data(s, values, size(values) * c_sizeof(values(1)), tch_float32, &
                                      tch_list(c_loc(sizes), 2))
    end function
end program
