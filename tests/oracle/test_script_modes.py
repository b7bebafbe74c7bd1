"""Freezing TorchScript changes no result, and a traced model follows its mode or says why not."""

import torch
import torchscript
from harness import ROUNDING, assert_same, log
from plan_support import Calls, PlanCase, unsettle_norms
from torch import nn


class Scales(nn.Module):
    def __init__(self):
        super().__init__()
        self.one, self.zero, self.unit, self.is_on = 1, 0, 1.0, True
        self.sizes = [1, 2]
        self.register_buffer("row", torch.ones(1, 3))

    def forward(self, x):
        chosen = 1 if self.is_on else 2
        return [
            x / self.one,
            x * self.one,
            x * self.unit,
            x + self.zero,
            x + (self.unit - 1),
            x / self.sizes[0],
            x / self.row.size(0),
            x / chosen,
        ]


class ConvolvesAndAdds(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 2, 1)
        self.register_buffer("wide", torch.rand(1, 2, 1, 1, dtype=torch.float64))

    def forward(self, x):
        return [self.conv(x) + self.wide, self.conv(x) * self.wide]


class TwoBranches(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right = nn.Linear(2, 3), nn.Linear(2, 4)

    def forward(self, x):
        return [self.left(x).view(-1), self.right(x).view(-1)]


class MakesState(nn.Module):
    def forward(self, x):
        return x, torch.zeros(2, 2)[0]


class Freezing(PlanCase):
    def frozen(self, module):
        return self.c.model_freeze(self.load(torchscript.script(module.eval())), [])

    def call(self, model, x):
        return self.c.python(self.c.model_call(model, "forward", [x]))

    def test_no_layer_is_folded_wrongly(self):
        for module, shape in (
            (nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)), (3, 2, 2)),
            (ConvolvesAndAdds(), (1, 2, 3, 3)),
            (TwoBranches(), (3, 5, 2)),
        ):
            with self.subTest(module):
                x = torch.randn(shape)
                frozen = self.frozen(unsettle_norms(module))
                assert_same(self.call(frozen, x), module(x), **ROUNDING)
                self.assertEqual(self.c.model_parameters(frozen), [])

    def test_numbers_that_change_only_the_dtype(self):
        for module in Scales(), nn.Sequential(nn.Identity(), nn.Sequential(Scales())):
            frozen = self.frozen(module)
            for dtype in torch.bool, torch.int32, torch.float32:
                x = torch.tensor([1, 0]).to(dtype)
                assert_same(self.call(frozen, x), module(x))

    def test_writing_to_a_result_does_not_change_the_next(self):
        frozen = self.frozen(MakesState())
        self.call(frozen, torch.ones(1))[1].fill_(7)
        assert_same(self.call(frozen, torch.ones(1))[1], torch.zeros(2))


class Tracing(PlanCase):
    def network(self):
        layers = [nn.BatchNorm1d(4), nn.InstanceNorm1d(4, track_running_stats=True), nn.RReLU()]
        layers += [nn.Dropout(), nn.Dropout1d(), nn.AlphaDropout()]
        return unsettle_norms(nn.Sequential(*layers))

    def test_layers_follow_the_mode_in_whichever_they_were_traced(self):
        c, x = self.c, torch.randn(3, 4, 5)
        for was_training in True, False:
            network = self.network().train(was_training)
            model = self.load(torchscript.trace(network, x, check_trace=False))
            assert_same(c.model_forward(model, x), network.eval()(x), **ROUNDING)
            self.assert_runs_as(plan := c.plan_from_model(model, [x], {}), network, [x])
            self.assertEqual(self.count(plan, "EAGER_RUNS"), 0)
            for training in True, False:
                c.model_set_training(model, training)
                self.seed(1)
                assert_same(c.model_forward(model, x), network.train(training)(x), **ROUNDING)
            c.model_save(model, self.folder / "saved.pt")
            assert_same(torchscript.load(self.folder / "saved.pt")(x), network(x), **ROUNDING)

    def test_the_dropout_within_other_layers_goes_off(self):
        x = torch.randn(3, 2, 4)
        for layer in nn.LSTM(4, 4, 2, dropout=0.5), nn.TransformerEncoderLayer(4, 2, 8, 0.5):
            model = self.load(torchscript.trace(layer, x, check_trace=False))
            self.c.model_set_training(model, False)
            ours = self.c.python(self.c.model_call(model, "forward", [x]))
            assert_same(ours, layer.eval()(x), **ROUNDING)

    def test_dropout_that_may_be_meant_is_reported(self):
        def traced(chance):
            drops = Calls(lambda m, x: nn.functional.dropout(x, chance, m.training))
            return torchscript.trace(nn.Sequential(drops), torch.ones(2), check_trace=False)

        log.clear()
        self.c.model_set_training(self.load(traced(0.0)), False)
        self.assertEqual(log, [])
        model = self.load(traced(0.5))
        reason = "the module '0' calls aten::dropout in training mode"
        self.assertIn(reason, "".join(log))
        with self.fails("UNSUPPORTED", reason):
            self.c.model_set_training(model, False)
