"""Activation checkpointing, against PyTorch's results without it."""

import torch
from harness import ROUNDING, Scope, TestCase, assert_same, lib
from torch import nn
from torch.autograd import gradcheck, gradgradcheck
from training_support import NO_CONTEXT, callback, computation, twins


class Callbacks(TestCase):
    def checkpointed(self, function, output_count=1):
        run = computation(function)
        return lambda *inputs: self.c.autograd_checkpoint(inputs, output_count, run, *NO_CONTEXT)

    def test_gradients_reach_what_is_no_input(self):
        """The weight is used before, inside and after, and `gain` is no leaf."""
        results = []
        x = torch.randn(2, 3)
        for (weight,), wrap in zip(twins(torch.randn(3, 3)), (self.checkpointed, None)):
            seen = []
            weight.register_hook(seen.append)
            gain = weight.sum().cos()

            def block(scope, y, weight=weight, gain=gain):
                return [(y @ weight).tanh() * gain]

            step = wrap(block) if wrap else lambda y, block=block: block(None, y)
            loss = (step(*step(x))[0] @ weight).sum()
            by_gain = self.c.autograd_grad([loss], [gain], [], {"retain_graph": True})
            self.assertIsNone(weight.grad)
            self.c.backward(loss)
            results.append([by_gain, seen, weight.grad])
        assert_same(*results, **ROUNDING)

    def test_first_and_second_derivatives_match_finite_differences(self):
        def outer(x, weight):
            inner = self.checkpointed(lambda scope, y: [(y * weight).sin()])

            def block(scope, y, absent):
                self.assertIsNone(absent)
                z = inner(y)[0] * y
                z[1:].mul_(weight[:2])
                return [z.exp(), y, z.argmax(), y[1:]]

            exponential, same, _, view = self.checkpointed(block, 4)(x * weight, None)
            return exponential, same, view

        inputs = [torch.randn(3, dtype=torch.float64, requires_grad=True) for _ in range(2)]
        self.assertTrue(gradcheck(outer, inputs, check_forward_ad=True))
        self.assertTrue(gradgradcheck(outer, inputs))

    def test_random_numbers_repeat_and_go_on_afterwards(self):
        dropping = self.checkpointed(lambda c, x: [c.dropout(x, 0.5, True) * c.rand([40])])
        # First on the process-wide generator, and then on one of the scope's own.
        for seed in (torch.manual_seed, self.c.manual_seed):
            (x,), (reference,) = twins(torch.randn(40))
            seed(3)
            y = dropping(x)[0]
            between = self.c.rand([2])
            self.c.backward(y.sum())
            ours = [between, self.c.rand([2]), x.grad]
            torch.manual_seed(3)
            (torch.dropout(reference, 0.5, True) * torch.rand(40)).sum().backward()
            assert_same(ours, [torch.rand(2), torch.rand(2), reference.grad])

    def test_autocast_is_that_of_the_first_run(self):
        ours, theirs = twins(torch.randn(4, 8), torch.randn(8, 8))
        self.c.scope_set_autocast(torch.bfloat16)
        (y,) = self.checkpointed(lambda c, x: [c.sin(c.mm(x, ours[1]))])(ours[0])
        with Scope() as other:
            other.backward(y.sum())
        with torch.autocast("cpu", torch.bfloat16):
            torch.mm(*theirs).sin().sum().backward()
        assert_same([t.grad for t in ours], [t.grad for t in theirs])

    def test_nothing_is_recorded_without_gradients(self):
        x = torch.ones(2, requires_grad=True)
        self.c.scope_set_grad(False)
        (y,) = self.checkpointed(lambda c, x: [c.sin(x)])(x)
        self.assertFalse(y.requires_grad)
        assert_same(y, x.sin())

    def test_what_cannot_be_repeated(self):
        x, other = (torch.ones(3, requires_grad=True) for _ in range(2))
        for status, text, second_run in (
            ("ARGUMENT", "used another tensor", lambda c, y: [y * other]),
            ("ARGUMENT", "changed its shape", lambda c, y: [y[1:]]),
            ("IO", "the disk is full", lambda c, y: c.scope_fail(5, "the disk is full")),
        ):
            runs = [second_run, lambda c, y: [y.sin()]]
            (y,) = self.checkpointed(lambda c, y, runs=runs: runs.pop()(c, y))(x)
            with self.subTest(text), self.fails(status, text):
                self.c.backward(y.sum())
        with self.fails("ARGUMENT", "changed input 0 in place"):
            self.checkpointed(lambda c, y: [y.relu_()])(x * 1)
        with self.fails("ARGUMENT", "no tensor in output 1"):
            self.checkpointed(lambda c, y: [y], 2)(x)
        sine, given = self.checkpointed(lambda c, y: [y.sin()]), x * 1
        once, spoiled = sine(x)[0].sum(), sine(given)[0].sum()
        self.c.backward(once)
        with self.fails("TORCH", "a second time"):
            self.c.backward(once)
        given.add_(1)
        with self.fails("TORCH", "modified by an inplace operation"):
            self.c.backward(spoiled)


class Modules(TestCase):
    def test_blocks_train_as_in_python_and_run_twice(self):
        c, runs = self.c, []
        self.seed(1)
        blocks = [
            nn.Sequential(nn.Linear(6, 6), nn.ReLU(), nn.Dropout(), nn.Linear(6, 6))
            for _ in range(2)
        ]
        theirs, ours = nn.Sequential(*blocks, blocks[0]), []
        for _ in blocks:
            first, last = c.nn_linear(6, 6, None), c.nn_linear(6, 6, None)
            ours.append(c.nn_sequential([first, c.nn_relu(), c.nn_dropout(0.5), last]))
            c.module_set_checkpointing(ours[-1], True)
        for name, m in (("block", ours[1]), ("child", c.module_child(ours[1], "2"))):
            note = callback("tch_forward_pre_hook", lambda *_, name=name: runs.append(name))
            c.module_register_forward_pre_hook(m, note, *NO_CONTEXT)
        net = c.module_clone(c.nn_sequential([*ours, ours[0]]))
        x = torch.linspace(-1, 1, 48).view(8, 6)
        c.backward(c.module_forward(net, x).square().sum())
        theirs(x).square().sum().backward()
        grads = [p.grad for p in c.module_parameters(net)]
        assert_same(grads, [p.grad for p in theirs.parameters()], **ROUNDING)
        self.assertEqual(runs, ["block", "child", "child"])

    def test_several_inputs_and_outputs(self):
        self.seed(2)
        ours, theirs = self.c.nn_lstm(3, 4, None), nn.LSTM(3, 4)
        self.c.module_set_checkpointing(ours, True)
        x = torch.randn(5, 2, 3)
        self.c.backward(self.c.module_forward_many(ours, [x])[2].sum())
        theirs(x)[1][1].sum().backward()
        grads = [p.grad for p in self.c.module_parameters(ours)]
        assert_same(grads, [p.grad for p in theirs.parameters()], **ROUNDING)

    def test_activations_are_freed(self):
        c, x = self.c, torch.randn(512, 512, requires_grad=True)
        net = c.nn_sequential([c.nn_tanh() for _ in range(8)])
        kept = []
        for enabled in (False, True):
            c.module_set_checkpointing(net, enabled)
            before = lib.tch_memory_total_bytes()
            c.module_forward(net, x)
            kept.append((lib.tch_memory_total_bytes() - before) >> 20)
        self.assertEqual(kept, [8, 1])
