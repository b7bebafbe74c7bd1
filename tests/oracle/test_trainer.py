"""A trainer's steps against a loop in Python. They use the kernels that a GPU replays."""

import ctypes

import torch
from harness import ROUNDING, TestCase, assert_same, lib
from test_optim import CASES, EXACT
from training_support import NO_CONTEXT, callback, put_tensors, python_optimizer, twins


def loss_of(parameters, target):
    return sum(((p - target).sin() * p).sum() for p in parameters)


class Steps(TestCase):
    def trainer(self, parameters, optimizer):
        def compute(scope, module, inputs, outputs):
            loss = loss_of(parameters, *scope.from_c("tch_tensors", inputs))
            loss.backward()
            put_tensors(scope, outputs, [loss])

        body = callback("tch_trainer_callback", compute)
        return self.c.trainer_new(self.c.nn_identity(), optimizer, 1, body, *NO_CONTEXT)

    def compare(self, name, options, start, tolerance):
        ours, theirs = twins(*start)
        optimizer = getattr(self.c, f"optim_{name.lower()}")(ours, 0.01, options)
        reference = python_optimizer(name, theirs, 0.01, options)
        trainer = self.trainer(ours, optimizer)
        for step in range(8):
            target = torch.randn((), dtype=start[0].dtype)
            reference.param_groups[0]["lr"] = 0.01 * (1 + step % 3)
            self.c.optimizer_set_lr(optimizer, reference.param_groups[0]["lr"])
            reference.zero_grad()
            expected = loss_of(theirs, target)
            expected.backward()
            reference.step()
            (loss,) = self.c.trainer_step(trainer, [target])
            self.assertFalse(loss.requires_grad)
            assert_same(loss, expected, **tolerance)
        assert_same(ours, theirs, **tolerance)
        assert_same([t.grad for t in ours], [t.grad for t in theirs], **tolerance)
        self.assertEqual(self.c.trainer_count(trainer, lib.TCH_TRAINER_EAGER_STEPS), 8)

    def test_every_rule_with_a_changing_learning_rate(self):
        for name, options in CASES:
            with self.subTest(name=name, options=options):
                wide = [torch.randn(3, 4, dtype=torch.float64), torch.randn(5, dtype=torch.float64)]
                self.compare(name, options, wide, EXACT)
                # What is transposed goes to a fused kernel, if the rule has one.
                narrow = [torch.randn(3, 4).t(), torch.randn(6), torch.randn(2, 3).t()]
                self.compare(name, options, narrow, ROUNDING)

    def test_fused_kernels_are_used_where_libtorch_has_them(self):
        has_them = torch.__version__ >= "2.4"
        for name, options, kernel in (
            ("adam", None, "aten::_fused_adam_"),
            ("adamw", None, "aten::_fused_adamw_"),
            ("sgd", {"momentum": 0.9}, "aten::_fused_sgd_"),
        ):
            (weight,), _ = twins(torch.randn(3, 4).t())
            optimizer = getattr(self.c, f"optim_{name}")([weight], 0.01, options)
            trainer = self.trainer([weight], optimizer)
            with torch.autograd.profiler.profile() as profile:
                self.c.trainer_step(trainer, [torch.ones(())])
                self.c.optimizer_step(optimizer)
            calls = [event.name for event in profile.function_events]
            self.assertEqual(calls.count(kernel), 2 * has_them)

    def test_a_gradient_that_lies_otherwise_avoids_the_fused_kernel(self):
        ours, theirs = twins(torch.randn(3, 4).t())
        ours[0].grad = theirs[0].grad = torch.randn(4, 3)
        self.c.optimizer_step(self.c.optim_adam(ours, 0.1, None))
        torch.optim.Adam(theirs, 0.1).step()
        assert_same(ours, theirs, **ROUNDING)


class Addresses(TestCase):
    def test_the_address_is_that_of_the_first_element(self):
        view = torch.arange(12.0).reshape(3, 4).t()[1:]
        address = self.c.tensor_data(view)
        self.assertEqual(address.value, view.data_ptr())
        self.assertEqual(ctypes.cast(address, ctypes.POINTER(ctypes.c_float))[0], 1)

    def test_what_has_no_plain_elements_is_refused(self):
        with self.fails("TYPE", "strided"):
            self.c.tensor_data(torch.ones(2).to_sparse())
        with self.fails("ARGUMENT", "conjugated"):
            self.c.tensor_data(torch.ones(2, dtype=torch.complex64).conj())
        with self.fails("ARGUMENT", "no data"):
            self.c.tensor_data(torch.ones(2, device="meta"))
