"""The layers whose passes are written in C, against libtorch's, on random sizes."""

import math
import random

import torch
from harness import assert_same, lib
from kernel_cases import KERNELS, KernelCase, assert_near, node_names
from layer_checks import LayerTest, fresh_all, gradients
from torch import randn


class Kernels(KernelCase):
    def both(self, module, reference, run, inputs):
        """For each side, the outputs and the leaves."""
        ours, theirs = fresh_all(inputs), fresh_all(inputs)
        self.seed(1)
        expected = run(*theirs), [*theirs, *reference.parameters()]
        actual = self.c.module_forward_many(module, ours)
        return (actual, [*ours, *self.c.module_parameters(module)]), expected

    def test_outputs_and_gradients(self):
        for maker, node in KERNELS.items():
            for number, case in enumerate(self.cases(maker, 16)):
                with self.subTest(node, number=number):
                    ours, theirs = self.both(*case)
                    self.assertIn(node, node_names(ours[0][0]))
                    assert_near(ours[0], theirs[0])
                    assert_near(gradients(*ours), gradients(*theirs))
                    weights = list(self.weights(case[0]).values())
                    assert_near(weights, list(case[1].state_dict().values()))

    def test_one_gradient_at_a_time_and_other_thread_counts(self):
        for maker in KERNELS:
            for case in self.cases(maker, 2):
                (outputs, leaves), _ = self.both(*case)
                every = gradients(outputs, leaves)
                self.c.scope_set_threads(1)
                for i, expected in enumerate(every):
                    (again, leaves), _ = self.both(*case)
                    assert_near(again, outputs)
                    assert_near(gradients(again, leaves[i : i + 1]), [expected])

    def test_second_derivatives(self):
        def of_a_penalty(outputs, leaves):
            (first,) = torch.autograd.grad(outputs[0].sin().sum(), leaves[0], create_graph=True)
            return gradients([first], leaves)

        for maker in KERNELS:
            for case in self.cases(maker, 3):
                ours, theirs = self.both(*case)
                with self.subTest(maker.__name__):
                    assert_near(of_a_penalty(*ours), of_a_penalty(*theirs))

    def test_the_gates_of_an_lstm_are_exact_to_a_float_at_any_size(self):
        """Weights of 1 for the input and 0 for the state make each step a function of its input."""
        module = self.make("LSTM", (1, 1), {"bias": False})
        self.weights(module)["weight_ih_l0"].fill_(1)
        self.weights(module)["weight_hh_l0"].zero_()
        sizes = torch.cat([torch.logspace(-20, 30, 200), torch.linspace(0.1, 20, 300)])
        x = torch.cat([sizes, -sizes])
        gate = x.double().sigmoid()
        expected = gate * (gate * x.double().tanh()).tanh()
        first = self.c.module_forward(module, x[None, :, None].repeat(4, 1, 1))[0, :, 0]
        assert_same(first.double(), expected, rtol=1e-6, atol=1e-37)

    def test_a_changed_input_is_noticed(self):
        for maker in KERNELS:
            (outputs, leaves), _ = self.both(*next(self.cases(maker, 1)))
            with torch.no_grad():
                for leaf in leaves:
                    leaf += 1
            with self.assertRaisesRegex(RuntimeError, "modified by an inplace operation"):
                gradients(outputs, leaves)


class Perceptrons(LayerTest):
    """Linear layers and ReLUs in a Sequential run as one step, and so does a small loss."""

    def pair(self, widths, relus, chance):
        ours, theirs = [], []
        for size, out, has_relu in zip(widths, widths[1:], relus):
            keywords = {"bias": chance.random() < 0.7}
            ours += [self.make("Linear", (size, out), keywords), *[self.c.nn_relu()][:has_relu]]
            theirs += [torch.nn.Linear(size, out, **keywords), *[torch.nn.ReLU()][:has_relu]]
        module, reference = self.c.nn_sequential(ours), torch.nn.Sequential(*theirs)
        self.c.module_load_state(module, self.state_of(reference.state_dict()))
        return module, reference, ours

    def test_random_chains_with_frozen_parts_to_second_order(self):
        chance, names = random.Random(0), set()
        for _ in range(60):
            widths = [chance.choice([1, 5, 16, 70]) for _ in range(chance.randint(2, 7))]
            module, reference, _ = self.pair(
                widths, [chance.random() < 0.8 for _ in widths], chance
            )
            x = randn(chance.choice([2, 4, 33]), widths[0])
            classes = torch.randint(widths[-1], [len(x)])
            classes[0] = chance.choice([0, 0, -100])
            trained = [chance.random() < 0.7 for _ in range(2 * len(widths))]
            twice, results = chance.random() < 0.3, []
            for parameters, forward, loss_of in (
                (
                    self.c.module_parameters(module),
                    lambda x, m=module: self.c.module_forward(m, x),
                    self.c.cross_entropy,
                ),
                (list(reference.parameters()), reference, torch.nn.functional.cross_entropy),
            ):
                leaves = [x.clone(), *parameters]
                for leaf, is_trained in zip(leaves, trained):
                    leaf.requires_grad_(is_trained or leaf is leaves[-1])
                loss = loss_of(forward(leaves[0]), classes)
                leaves = [leaf for leaf in leaves if leaf.requires_grad]
                grads = torch.autograd.grad(3 * loss, leaves, create_graph=twice)
                if twice:
                    grads = torch.autograd.grad(grads[-1].square().sum() + loss, leaves)
                results.append([loss, *grads])
                names |= node_names(loss)
            assert_near(*results)
        self.assertLessEqual({"PerceptronBackward", "CrossEntropyBackward"}, names)

    def test_hooks_still_run_and_the_output_may_change_in_place(self):
        module, reference, layers = self.pair([3, 4, 2], [True, False], random.Random(0))
        x, seen = randn(8, 3), []
        self.c.module_forward(module, x).mul_(2).sum().backward()
        hook = lib.tch_forward_pre_hook(lambda *_: seen.append(1) is None)
        self.c.module_register_forward_pre_hook(layers[1], hook, None, lib.tch_destructor())
        assert_near([self.c.module_forward(module, x)], [reference(x)])
        self.assertEqual(seen, [1])

    def test_a_transformer_layer_fuses_its_linear_layers_unless_it_drops_out(self):
        for dropout, is_fused in ((0.0, True), (0.5, False)):
            keywords = {"dim_feedforward": 70, "dropout": dropout}
            module = self.make("TransformerEncoderLayer", (8, 2), keywords)
            reference = torch.nn.TransformerEncoderLayer(8, 2, **keywords)
            self.c.module_load_state(module, self.state_of(reference.state_dict()))
            x = randn(9, 3, 8)
            ours, theirs = self.c.module_forward(module, x), reference(x)
            self.assertEqual("PerceptronBackward" in node_names(ours), is_fused)
            if is_fused:
                assert_near(
                    [ours, *gradients([ours], self.c.module_parameters(module))],
                    [theirs, *gradients([theirs], list(reference.parameters()))],
                )

    def test_scores_that_are_not_finite(self):
        for bad in (math.nan, math.inf, -math.inf, 1e38):
            for place in (0, 1):
                scores, classes = randn(3, 4), torch.tensor([0, 1, 2])
                scores[0, place] = bad
                expected = torch.nn.functional.cross_entropy(scores, classes)
                assert_same(self.c.cross_entropy(scores, classes), expected, rtol=1e-5, atol=1e-6)
        with self.fails("RANGE", "out of bounds"):
            self.c.cross_entropy(scores, classes + 2)

    def test_large_products_of_any_density(self):
        chance = random.Random(0)
        for threads in (1, 2) * 30:
            self.c.scope_set_threads(threads)
            widths = [chance.choice([3, 64, 101, 200, 601]) for _ in range(2)]
            _, reference, (layer,) = self.pair(widths, [False], chance)
            rows = chance.choice([(5,), (61,), (2, 48), (3, 91)])
            density = chance.choice([0.1, 0.5, 1])
            x, grad = (randn(*rows, n) * (torch.rand(*rows, n) < density) for n in widths)
            sides = [
                (self.c.module_forward(layer, x.requires_grad_()), self.c.module_parameters(layer)),
                (reference(x), reference.parameters()),
            ]
            self.assertEqual(sides[0][0].grad_fn.name(), "LinearBackward")
            assert_near(*([y, *torch.autograd.grad(y, [x, *own], grad)] for y, own in sides))

    def test_zero_times_an_infinite_weight_is_nan(self):
        module, _, _ = self.pair([70, 9], [False], random.Random(0))
        self.c.module_parameters(module)[0].data[2, 66] = math.inf
        y = self.c.module_forward(module, torch.zeros(8, 70))
        self.assertEqual(y.isnan().sum(0).tolist(), [0, 0, 8, 0, 0, 0, 0, 0, 0])
