"""Element types, indexing, printing and seeds."""

import ctypes
import random

import torch
from harness import ROUNDING, TestCase, TorchcError, assert_same, enumerator, lib

END = 2**63 - 1


class Dtypes(TestCase):
    def test_every_dtype_of_pytorch_has_its_name_and_size(self):
        dtypes = {value for value in vars(torch).values() if isinstance(value, torch.dtype)}
        self.assertGreater(len(dtypes), 15)
        for dtype in dtypes:
            self.assertEqual(f"torch.{self.c.dtype_name(dtype)}", str(dtype))
            if not str(dtype).startswith("torch.q"):
                theirs = torch.empty(1, dtype=dtype)
                self.assertEqual(self.c.dtype_size(dtype), theirs.element_size(), dtype)
                self.assertEqual(self.c.tensor_dtype(theirs), enumerator("tch_dtype", dtype))

    def test_data_goes_in_and_comes_out_converted(self):
        dtypes = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
        dtypes += [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64]
        for dtype in dtypes:
            x = (torch.rand(3, 4) * 100).to(dtype)
            assert_same(
                self.c.tensor_from_data(x.data_ptr(), 12 * x.element_size(), dtype, [3, 4]), x
            )
            out = torch.empty(4, 2, dtype=torch.complex128)
            self.c.tensor_read(x[1:].T.conj(), out.dtype, out.data_ptr(), 8 * 16)
            assert_same(out, x[1:].T.to(out.dtype))

    def test_sparse_and_quantized_tensors_read_as_their_numbers(self):
        x, out = torch.eye(3), torch.empty(3, 3)
        for form in (
            x.to_sparse(),
            x.to_sparse_csr(),
            torch.quantize_per_tensor(x, 0.5, 0, torch.qint8),
        ):
            self.c.tensor_read(form, torch.float32, out.zero_().data_ptr(), 36)
            assert_same(out, x)


class Indexing(TestCase):
    def subscript(self, item):
        if isinstance(item, slice):
            stop = END if item.stop is None else item.stop
            return lib.tch_subscript(lib.TCH_SUBSCRIPT_SLICE, item.start or 0, stop, item.step or 1)
        if isinstance(item, torch.Tensor):
            return lib.tch_subscript(lib.TCH_SUBSCRIPT_PICK, tensor=self.c.tensor_in(item))
        if isinstance(item, int):
            return lib.tch_subscript(lib.TCH_SUBSCRIPT_AT, item)
        return lib.tch_subscript(
            lib.TCH_SUBSCRIPT_NEW_AXIS if item is None else lib.TCH_SUBSCRIPT_ELLIPSIS
        )

    def test_random_subscripts_read_and_assign_as_pythons(self):
        draw = random.Random(0)

        def bound():
            return draw.choice([None, *range(-5, 6)])

        makers = [
            lambda: draw.randrange(-5, 5),
            lambda: slice(bound(), bound(), draw.choice([None, 1, 2, 3])),
            lambda: None,
            lambda: ...,
            lambda: torch.randperm(4)[:2] - draw.choice([0, 4]),
            lambda: torch.rand(4) < 0.5,
        ]
        accepted = 0
        for _ in range(600):
            index = tuple(draw.choice(makers)() for _ in range(draw.randrange(5)))
            if sum(item is ... for item in index) > 1:
                continue
            x, subscripts = torch.randn(4, 4, 4), [self.subscript(item) for item in index]
            try:
                expected = x[index]
            except (IndexError, RuntimeError):
                self.assertRaises(TorchcError, self.c.tensor_index, x, subscripts)
                continue
            accepted += 1
            assert_same(self.c.tensor_index(x, subscripts), expected)
            ours = x.clone()
            for assign, value in (
                (self.c.tensor_assign_scalar, 2),
                (self.c.tensor_assign, torch.randn(expected.shape[-1:])),
            ):
                assign(ours, subscripts, value)
                x[index] = value
                assert_same(ours, x)
        self.assertGreater(accepted, 300)


class Printing(TestCase):
    def test_text_is_pythons(self):
        special = torch.tensor([float("nan"), float("inf"), -float("inf"), 1.5])
        samples = [torch.tensor(3), torch.empty(0), torch.empty(2, 0, dtype=torch.int64), special]
        samples += [torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True) * 2]
        for shape in ([], [3], [40], [2, 3], [2, 2, 3], [2000], [40, 40], [11, 10, 10]):
            x = torch.randn(shape)
            samples += [x, x * 1e9, x * 1e-6, (x * 50).round(), x.double(), x.half(), x > 0]
            samples += [(x * 999).long(), (x * 9).to(torch.int8), torch.complex(x, x * 3)]
        for x in samples:
            self.assertEqual(self.c.tensor_str(x), str(x))


class Seeds(TestCase):
    def test_a_seed_gives_pythons_numbers(self):
        x = torch.ones(50)
        self.seed(5)
        ours = [
            self.c.randn([3, 20]),
            self.c.randperm(9),
            self.c.dropout(x, 0.5, True),
            self.c.rand_like(x),
        ]
        assert_same(
            ours,
            [
                torch.randn(3, 20),
                torch.randperm(9),
                torch.dropout(x, 0.5, True),
                torch.rand_like(x),
            ],
        )


class Dense(TestCase):
    """Linear layers have kernels of their own, which skip zeros."""

    def compare(self, x, outputs, spoil=lambda weight: None):
        layer = self.c.nn_linear(x.shape[-1], outputs, None)
        ours = [x.clone().requires_grad_(), *self.c.module_parameters(layer)]
        spoil(ours[1].data)
        theirs = [t.detach().clone().requires_grad_() for t in ours]
        actual, expected = (
            self.c.module_forward(layer, ours[0]),
            torch.nn.functional.linear(*theirs),
        )
        seed = torch.randn_like(expected).relu()
        assert_same(actual, expected, **ROUNDING)
        assert_same(
            torch.autograd.grad(actual, ours, seed),
            torch.autograd.grad(expected, theirs, seed),
            rtol=1e-4,
            atol=1e-4,
        )

    def test_odd_shapes_and_every_share_of_zeros(self):
        draw = random.Random(0)
        for _ in range(120):
            rows, inputs, outputs = (draw.choice([1, 7, 16, 33, 64, 129, 300]) for _ in range(3))
            x = torch.randn(rows, inputs) * (
                torch.rand(rows, inputs) < draw.choice([0, 0.1, 0.5, 1])
            )
            self.c.scope_set_threads(draw.choice([1, 2]))
            self.compare(draw.choice([x, x.T.contiguous().T, x[None]]), outputs)

    def test_zero_times_infinity_is_still_nan(self):
        for bad in (float("inf"), float("nan")):
            x = torch.randn(64, 256) * (torch.rand(64, 256) < 0.2)
            self.compare(x, 128, lambda weight, bad=bad: weight[3, 5].fill_(bad))
            x[2, 9] = bad
            self.compare(x, 128)


class Pointers(TestCase):
    def test_a_pointer_sees_a_tensors_memory(self):
        x = torch.arange(6.0)
        data = self.c.pointer_data(self.c.pointer_from_tensor(x[2:]))
        ctypes.cast(data, ctypes.POINTER(ctypes.c_float))[1] = -1
        self.assertEqual(x.tolist(), [0, 1, 2, -1, 4, 5])
