"""Weight and spectral normalization, against torch.nn.utils."""

import torch
from harness import ROUNDING, Handle, TestCase, assert_same
from torch import nn, randn
from torch.nn.utils import parametrizations, parametrize
from training_support import NO_CONTEXT, callback, put_tensors


class WeightNorm(nn.Module):
    """For PyTorch 1.13, which has only the older weight_norm."""

    def __init__(self, dim):
        super().__init__()
        self.dim = dim

    def forward(self, g, v):
        return torch._weight_norm(v, g, self.dim)

    def right_inverse(self, weight):
        return torch.norm_except_dim(weight, 2, self.dim), weight


def weight_norm(layer, name, dim):
    if hasattr(parametrizations, "weight_norm"):
        parametrizations.weight_norm(layer, name, dim)
    else:
        parametrize.register_parametrization(layer, name, WeightNorm(dim))


class Parametrizations(TestCase):
    def layers(self):
        """Ours and Python's, an input, and the name of a weight."""
        c = self.c
        self.seed(0)
        for ours, theirs, shape, name in (
            (c.nn_linear(4, 3, None), lambda: nn.Linear(4, 3), (5, 4), "weight"),
            (c.nn_conv2d(2, 3, [2], None), lambda: nn.Conv2d(2, 3, 2), (2, 2, 4, 4), "weight"),
            (
                c.nn_conv_transpose1d(2, 3, [2], None),
                lambda: nn.ConvTranspose1d(2, 3, 2),
                *((2, 2, 5), "weight"),
            ),
            (c.nn_gru_cell(3, 2, None), lambda: nn.GRUCell(3, 2), (4, 3), "weight_hh"),
            (c.nn_linear(4, 3, None), lambda: nn.Linear(4, 3), (5, 4), "bias"),
        ):
            yield ours, theirs(), torch.linspace(-1, 2, torch.Size(shape).numel()).view(shape), name

    def assert_same_state(self, ours, theirs):
        state = self.state_dict(self.c.module_state(ours))
        assert_same(state, dict(theirs.state_dict()), **ROUNDING)

    def assert_train_alike(self, ours, theirs, x):
        c = self.c
        self.assert_same_state(ours, theirs)
        mine = c.optim_sgd(c.module_parameters(ours), 0.1, None)
        reference = torch.optim.SGD(theirs.parameters(), 0.1)
        for _ in range(2):
            # Two forward passes come before the backward pass, as in a GAN.
            c.backward((c.module_forward(ours, x) * c.module_forward(ours, x.cos())).mean())
            (theirs(x) * theirs(x.cos())).mean().backward()
            c.optimizer_step(mine)
            reference.step()
        c.module_set_training(ours, False)
        assert_same(c.module_forward(c.module_clone(ours), x), theirs.eval()(x), **ROUNDING)
        self.assert_same_state(ours, theirs)

    def assert_removal_keeps_results(self, ours, theirs, x, name):
        c = self.c
        assert_same(c.module_parameter(ours, name), getattr(theirs, name), **ROUNDING)
        c.nn_remove_parametrization(ours, name)
        parametrize.remove_parametrizations(theirs, name)
        self.assertCountEqual(c.state_names(c.module_state(ours)), theirs.state_dict())
        self.assertEqual(c.module_child_names(ours), [])
        self.assertTrue(c.module_parameter(ours, name).requires_grad)
        assert_same(c.module_forward(ours, x), theirs(x), **ROUNDING)

    def test_weight_norm(self):
        for dim in (0, 1, -1):
            for ours, theirs, x, name in self.layers():
                if dim < getattr(theirs, name).dim():
                    self.c.nn_weight_norm(ours, name, dim)
                    weight_norm(theirs, name, dim)
                    self.assert_train_alike(ours, theirs, x)
                    self.assert_removal_keeps_results(ours, theirs, x, name)

    def test_spectral_norm(self):
        for options in ({}, {"n_power_iterations": 3, "eps": 1e-3}):
            for ours, theirs, x, name in list(self.layers()):
                self.seed(5)
                self.c.nn_spectral_norm(ours, name, options)
                parametrizations.spectral_norm(theirs, name, **options)
                self.assert_train_alike(ours, theirs, x)
                self.assert_removal_keeps_results(ours, theirs, x, name)

    def test_fused_layers_and_plans_use_the_computed_weight(self):
        c, x = self.c, randn(8, 4)
        self.seed(1)
        ours = c.nn_sequential([c.nn_linear(4, 4, None), c.nn_relu(), c.nn_linear(4, 2, None)])
        theirs = nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 2))
        c.nn_weight_norm(c.module_child(ours, "0"), "bias", -1)
        weight_norm(theirs[0], "bias", -1)
        c.nn_spectral_norm(c.module_child(ours, "0"), "weight", None)
        parametrizations.spectral_norm(theirs[0])
        self.assert_train_alike(ours, theirs, x)
        plan = c.plan_from_module(ours, [x], None)
        for _ in range(2):
            assert_same(c.plan_forward(plan, x), theirs(x), **ROUNDING)
            theirs[0].parametrizations.bias.original0.data += 1
            c.module_parameter(ours, "0.parametrizations.bias.original0").detach().add_(1)

    def test_a_module_of_your_own(self):
        def forward(scope, module, x, output):
            weight = scope.module_parameter(Handle(module), "w")
            put_tensors(scope, output, [weight @ scope.tensor_out(x)])

        c, weight, x = self.c, randn(3, 3), randn(3)
        m = c.module_new("Mine", callback("tch_forward_callback", forward), *NO_CONTEXT)
        c.module_register_parameter(m, "w", weight.clone())
        c.nn_spectral_norm(m, "w", {"n_power_iterations": 100})
        expected = weight @ x / torch.linalg.matrix_norm(weight, 2)
        assert_same(c.module_forward(m, x), expected, **ROUNDING)

    def test_the_older_names_load(self):
        c, x = self.c, randn(2, 4)
        theirs = nn.Sequential(nn.utils.weight_norm(nn.Linear(4, 3)))
        theirs[0].weight_g.data += 1
        ours, state = c.nn_sequential([c.nn_linear(4, 3, None)]), c.state_new()
        c.nn_weight_norm(c.module_child(ours, "0"), "weight", 0)
        for name, tensor in theirs.state_dict().items():
            c.state_set(state, name, tensor)
        c.module_load_state(ours, state)
        assert_same(c.module_forward(ours, x), theirs(x), **ROUNDING)

    def test_what_is_refused(self):
        c = self.c
        plain, normed = c.nn_linear(2, 2, {"bias": False}), c.nn_linear(2, 2, None)
        c.module_add_lora(normed, [], None)
        c.nn_weight_norm(normed, "weight", 0)
        for status, text, call, *arguments in (
            ("ARGUMENT", "no parameter of its own", c.nn_weight_norm, plain, "gain", 0),
            ("ARGUMENT", "turned off", c.nn_weight_norm, plain, "bias", 0),
            ("RANGE", "from -1 to 1, not 2", c.nn_weight_norm, plain, "weight", 2),
            ("ARGUMENT", "parametrized already", c.nn_spectral_norm, normed, "weight", None),
            ("TYPE", "a container", c.nn_weight_norm, c.nn_parameter_list([randn(2)]), "0", 0),
            ("ARGUMENT", "no parametrized weight", c.nn_remove_parametrization, plain, "weight"),
            ("ARGUMENT", "is parametrized", c.module_register_parameter, normed, "weight", None),
            ("ARGUMENT", "cannot be merged", c.module_merge_lora, normed),
        ):
            with self.subTest(text), self.fails(status, text):
                call(*arguments)
