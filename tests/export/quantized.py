"""quantized.py FOLDER: writes programs to narrow, and programs that torchao has quantized."""

import sys
from pathlib import Path

import torch
from torch import nn
from torchao import quantization as ao
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86


class Language(nn.Module):
    """Has each way to use a weight: tied, transposed, small, ragged, and outside a layer."""

    def __init__(self):
        super().__init__()
        self.tokens, self.places = nn.Embedding(96, 64), nn.Embedding(32, 64)
        self.up, self.ragged = nn.Linear(64, 80), nn.Linear(80, 64)
        self.columns = nn.Parameter(torch.randn(64, 64) / 8)
        self.rows = nn.Parameter(torch.randn(64, 64) / 8)
        self.summed, self.small = nn.Linear(64, 64), nn.Linear(64, 8)
        self.head = nn.Linear(64, 96, bias=False)
        self.head.weight = self.tokens.weight

    def forward(self, ids):
        x = self.tokens(ids) + self.places(torch.arange(ids.shape[1]))
        x = self.ragged(torch.tanh(self.up(x))).flatten(0, 1)
        x = torch.addmm(self.ragged.bias, x, self.columns) @ self.rows.t()
        x = self.summed(x) + self.summed.weight.sum(0)
        return {"scores": self.head(x), "small": self.small(x)}


class OwnNarrowing(nn.Module):
    """Stores its weights as integers, of which only the first suits a kernel."""

    def __init__(self):
        super().__init__()
        for name in "values", "others":
            self.register_buffer(name, torch.randint(-127, 128, (64, 64), dtype=torch.int8))
        self.register_buffer("scales", torch.rand(64, 1) / 500)

    def forward(self, x):
        first, second = self.values.float() * self.scales, self.others.float() * self.scales
        x = nn.functional.linear(x, first) + nn.functional.linear(self.scales.t(), first)
        return x @ (self.others.float() * self.scales.t()), x @ second + second[3], second


def images():
    layers = [nn.Conv2d(3, 32, 3), nn.ReLU(), nn.Conv2d(32, 32, 3, stride=2), nn.BatchNorm2d(32)]
    return nn.Sequential(*layers, nn.Flatten(2), nn.Conv1d(32, 32, 2), nn.Flatten(1)).eval()


def perceptron():
    return nn.Sequential(nn.Linear(64, 128), nn.Tanh(), nn.Linear(128, 64)).eval()


def save(name, model, x, decomposes=False):
    """Each has a dynamic batch, and is called with another than its example's."""
    program = torch.export.export(model, (x[:2],), dynamic_shapes=({0: torch.export.Dim.AUTO},))
    path = Path(sys.argv[1], f"{name}.pt2")
    torch.export.save(program.run_decompositions() if decomposes else program, path)
    with torch.no_grad():
        call = {"args": [x], "kwargs": {}, "args_after": [x], "result": program.module()(x)}
    torch.save({"calls": [call]}, path.with_suffix(".pt"))


def quantized(config):
    model = perceptron()
    ao.quantize_(model, config)
    return model


def calibrated(model, x, is_dynamic):
    config = x86.get_default_x86_inductor_quantization_config(is_dynamic=is_dynamic)
    program = torch.export.export(model, (x,), dynamic_shapes=({0: torch.export.Dim.AUTO},))
    model = prepare_pt2e(program.module(), x86.X86InductorQuantizer().set_global(config))
    model(x)
    return convert_pt2e(model)


torch.manual_seed(0)
ids, rows, pixels = torch.randint(96, (3, 5)), torch.randn(3, 5, 64), torch.randn(3, 3, 9, 9)
save("language", Language(), ids)
save("language_core", Language(), ids, decomposes=True)
save("images", images(), pixels)
save("perceptron", perceptron(), rows)
save("language_bfloat16", Language().bfloat16(), ids)
save("own", OwnNarrowing(), rows)

groups = {"weight_dtype": torch.int4, "granularity": ao.PerGroup(32)}
CONFIGS = {
    "weights_int8": ao.Int8WeightOnlyConfig(),
    "weights_int4": ao.IntxWeightOnlyConfig(**groups),
    "dynamic_int8": ao.Int8DynamicActivationInt8WeightConfig(),
    "dynamic_int4": ao.Int8DynamicActivationIntxWeightConfig(torch.int4, ao.PerGroup(32)),
    "offset_int4": ao.IntxWeightOnlyConfig(**groups, mapping_type=ao.MappingType.ASYMMETRIC),
}
for name, config in CONFIGS.items():
    save(name, quantized(config), rows)
save("weights_int8_core", quantized(CONFIGS["weights_int8"]), rows, decomposes=True)
save("pt2e_static", calibrated(perceptron(), rows, False), rows)
save("pt2e_dynamic", calibrated(perceptron(), rows, True), rows)
save("pt2e_images", calibrated(images(), pixels, False), pixels)
