"""Low-rank adapters, against their formula in PyTorch."""

import json

import torch
from export_support import ExportCase, members_of, nodes_of, samples
from harness import ROUNDING, assert_same
from torch import nn
from torch.nn import functional as F

OPTIONS = {"rank": 3, "alpha": 6}
WORDS = torch.tensor([3, 1, 4, 1, 5, 8, 2])


def adapted(weights, layer, x, dropout=0.0):
    """A layer of a state dict, with its adapter if it has one."""
    weight = weights[f"{layer}.weight"]
    y = F.linear(x, weight.T if layer == "down" else weight, weights[f"{layer}.bias"])
    if f"{layer}.lora_A.weight" not in weights:
        return y
    down, up = (weights[f"{layer}.lora_{side}.weight"] for side in "AB")
    return y + 2 * F.dropout(x, dropout) @ down.T @ up.T


def perceptron(weights, x, dropout=0.0):
    return adapted(weights, "2", adapted(weights, "0", x, dropout).relu(), dropout)


def words(weights, training=False, dropout=0.0):
    x = F.dropout(weights["embed.weight"][WORDS], 0.25, training)
    x = adapted(weights, "down", adapted(weights, "up", x, dropout).tanh(), dropout)
    x = adapted(weights, "twice", adapted(weights, "twice", x, dropout).tanh(), dropout)
    return adapted(weights, "last", adapted(weights, "head", x), dropout)


class AdapterCase(ExportCase):
    def setUp(self):
        super().setUp()
        torch.set_grad_enabled(True)

    def disturb(self, state):
        """Gives each B values, and returns a copy of the state for Python to differentiate."""
        weights = self.state_dict(state)
        for name, tensor in weights.items():
            if "lora_B" in name:
                tensor.detach().normal_()
        return {name: tensor.detach().clone().requires_grad_() for name, tensor in weights.items()}

    def assert_only_adapters_learn(self, parameters, ours, weights, theirs):
        assert_same(ours, theirs, **ROUNDING)
        self.c.backward(ours.square().sum())
        theirs.square().sum().backward()
        grads = {name: p.grad for name, p in self.state_dict(parameters).items()}
        expected = {name: weights[name].grad if "lora" in name else None for name in grads}
        assert_same(grads, expected, rtol=1e-3, atol=1e-4)


class Modules(AdapterCase):
    x = torch.linspace(-2, 2, 32).view(8, 4)

    def network(self, targets=None, **options):
        c = self.c
        self.seed(0)
        net = c.nn_sequential([c.nn_linear(4, 6, None), c.nn_relu(), c.nn_linear(6, 4, None)])
        if targets is not None:
            c.module_add_lora(net, targets, OPTIONS | options)
        return net

    def test_they_start_as_a_linear_layer_and_zeros(self):
        c, net = self.c, self.network(["2"])
        assert_same(*(c.module_forward(m, self.x) for m in (net, self.network())), **ROUNDING)
        layers = nn.Linear(4, 6), nn.Linear(6, 4), nn.Linear(6, 3, bias=False)
        expected = {
            "2.lora_scaling": torch.tensor(2.0),
            "2.lora_A.weight": layers[2].weight,
            "2.lora_B.weight": torch.zeros(4, 3),
        }
        assert_same(self.state_dict(c.lora_state(c.module_state(net))), expected, **ROUNDING)

    def test_training_with_dropout_and_merging(self):
        c, net = self.c, self.network(["0"], dropout=0.5)
        c.module_add_lora(net, [], OPTIONS | {"dropout": 0.5})
        net = c.module_clone(net)
        weights = self.disturb(c.module_state(net))
        self.seed(1)
        ours, theirs = c.module_forward(net, self.x), perceptron(weights, self.x, 0.5)
        self.assert_only_adapters_learn(c.module_named_parameters(net), ours, weights, theirs)
        c.module_set_training(net, False)
        plan = c.plan_from_module(net, [self.x], None)
        assert_same(c.plan_forward(plan, self.x), perceptron(weights, self.x), **ROUNDING)
        tied = c.module_parameter(net, "0.weight")
        c.module_merge_lora(net)
        assert_same(tied, weights["0.weight"])
        self.assertEqual(*(c.state_names(c.module_state(m)) for m in (net, self.network())))
        for result in (c.module_forward(net, self.x), c.plan_forward(plan, self.x)):
            assert_same(result, perceptron(weights, self.x), **ROUNDING)

    def test_a_transformer_layer_does_not_fuse_them_away(self):
        c, x = self.c, torch.randn(8, 2, 4)
        layer = c.nn_transformer_encoder_layer(4, 2, {"dim_feedforward": 8, "dropout": 0})
        c.module_add_lora(layer, ["linear2", "self_attn.out_proj"], OPTIONS)
        self.disturb(c.module_state(layer))
        ours = c.module_forward(layer, x)
        c.module_merge_lora(layer)
        theirs = nn.TransformerEncoderLayer(4, 2, 8, 0)
        theirs.load_state_dict(self.state_dict(c.module_state(layer)))
        assert_same(ours, theirs(x), **ROUNDING)

    def test_saving_and_loading_them_alone(self):
        c, net, path = self.c, self.network([]), self.folder / "adapters.safetensors"
        weights = self.disturb(c.module_state(net))
        c.state_save(c.lora_state(c.module_state(net)), path)
        peft = c.state_new()
        for name, tensor in weights.items():
            if name.endswith(("A.weight", "B.weight")):
                c.state_set(peft, f"base_model.model.{name}", tensor)
        for adapters, alpha in ((c.state_load(path), 1), (peft, 6)):
            other = self.network([], alpha=alpha)
            c.lora_load_state(c.module_state(other), adapters)
            assert_same(c.module_forward(other, self.x), perceptron(weights, self.x), **ROUNDING)
        for text, other in (
            ("unexpected: 2.lora_A.weight", self.network(["0"])),
            ("wrong shape: 0.lora_A.weight", self.network([], rank=2)),
            ("has no adapters", self.network()),
        ):
            with self.subTest(text), self.fails("ARGUMENT", text):
                c.lora_load_state(c.module_state(other), peft)

    def test_what_is_refused(self):
        c, net = self.c, self.network()
        for status, text, call in (
            ("ARGUMENT", '"1" matches no', lambda: c.module_add_lora(net, ["0", "1"], None)),
            ("RANGE", "'rank'", lambda: c.module_add_lora(net, [], {"rank": 0})),
            ("ARGUMENT", "no linear layer", lambda: c.module_add_lora(self.network([]), [], None)),
            ("ARGUMENT", "no adapters", lambda: c.module_merge_lora(net)),
        ):
            with self.subTest(text), self.fails(status, text):
                call()
        self.assertEqual([p.requires_grad for p in c.module_parameters(net)], [True] * 4)


class Models(AdapterCase):
    def load(self, name="words"):
        return self.c.model_load(samples("training") / f"{name}.pt2")

    def saved(self, model, name):
        self.c.model_save(model, self.folder / name)
        return self.folder / name

    def test_each_kind_of_layer_learns(self):
        c = self.c
        for name in ("words", "words-decomposed"):
            base = self.load(name)
            model = c.model_with_lora(base, ["up"], OPTIONS | {"dropout": 0.5})
            model = c.model_with_lora(model, [], OPTIONS | {"dropout": 0.5})
            weights = self.disturb(c.model_state(model))
            layers = {key.split(".")[0] for key in weights if "lora_A" in key}
            self.assertEqual(layers, {"up", "down", "twice", "last"})
            self.seed(2)
            ours, theirs = c.model_forward(model, WORDS), words(weights, True, 0.5)
            self.assert_only_adapters_learn(c.model_named_parameters(model), ours, weights, theirs)
            self.assertEqual(len(c.model_parameters(base)), 10)
            shared = [c.python(c.model_get(m, "up.weight")).data_ptr() for m in (base, model)]
            self.assertEqual(*shared)

    def test_planning_saving_and_merging(self):
        c, base = self.c, self.load()
        c.model_set_training(base, False)
        c.model_set_extra_file(base, "note", b"kept", 4)
        model = c.model_with_lora(base, [], OPTIONS | {"dropout": 0.5})
        weights = self.disturb(c.model_state(model))
        path = self.saved(model, "adapted.pt2")
        merged = [c.model_merged_lora(m) for m in (model, c.model_load(path))]
        plan = c.plan_from_model(model, [WORDS], None)
        results = [c.plan_forward(plan, WORDS), *(c.model_forward(m, WORDS) for m in merged)]
        paths = [self.saved(base, "base.pt2"), self.saved(merged[1], "merged.pt2")]
        if tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 9):
            results += [torch.export.load(each).module()(WORDS) for each in (path, paths[1])]
        assert_same(results, [words(weights)] * len(results), **ROUNDING)
        self.assertEqual(c.model_extra_file(merged[0], "note", None), "kept")
        programs = [json.loads(members_of(each)["archive/models/model.json"]) for each in paths]
        for key in ("target", "inputs", "outputs"):
            self.assertEqual(*([node[key] for node in nodes_of(each)] for each in programs))
        self.assertEqual(*(c.state_names(c.model_state(m)) for m in (base, merged[0])))
        c.model_set_training(merged[0], True)
        self.seed(3)
        assert_same(c.model_forward(merged[0], WORDS), words(weights, True), **ROUNDING)

    def test_a_converted_model_loads_adapters_alone(self):
        c, base = self.c, self.load()
        c.model_set_training(base, False)
        trained = c.model_with_lora(base, ["down"], OPTIONS)
        weights = self.disturb(c.model_state(trained))
        c.model_to_dtype(base, torch.float64)
        model = c.model_with_lora(base, ["down"], {"rank": 3})
        c.lora_load_state(c.model_state(model), c.lora_state(c.model_state(trained)))
        assert_same(c.model_forward(model, WORDS), words(weights).double(), **ROUNDING)

    def test_what_is_refused(self):
        c, base = self.c, self.load()
        with self.fails("ARGUMENT", '"head" matches no'):
            c.model_with_lora(base, ["head"], None)
        with self.fails("ARGUMENT", "no adapters"):
            c.model_merged_lora(base)
        for other in (c.model_child(base, "up"), c.model_compile("def forward(self):\n  return 1")):
            with self.fails("UNSUPPORTED", "only a whole exported program"):
                c.model_with_lora(other, [], None)
