"""The examples that run real models, against the same networks in plain PyTorch."""

import json
import shutil
import struct
import subprocess
import zlib

import numpy
import torch
from harness import BUILD
from samples import CACHE, FileCase, safetensors
from torch.nn import functional as f

CLOSE = {"rtol": 0, "atol": 1e-4}


def resnet18(w, x):
    def conv_bn(x, conv, bn, stride):
        kernel = w[f"{conv}.weight"]
        x = f.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return f.batch_norm(x, *(w[f"{bn}.{part}"] for part in parts))

    x = f.max_pool2d(conv_bn(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for b in (f"layer{stage}.{block}" for stage in "1234" for block in "01"):
        shrinks = f"{b}.downsample.0.weight" in w
        y = conv_bn(x, f"{b}.conv1", f"{b}.bn1", 1 + shrinks).relu()
        x = conv_bn(x, f"{b}.downsample.0", f"{b}.downsample.1", 2) if shrinks else x
        x = (x + conv_bn(y, f"{b}.conv2", f"{b}.bn2", 1)).relu()
    return f.linear(x.mean((2, 3)), w["fc.weight"], w["fc.bias"])


def png(pixels):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    height, width, channels = pixels.shape
    header = struct.pack(">2I5B", width, height, 8, {1: 0, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.numpy().tobytes() for row in pixels), 1)
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


class Example(FileCase):
    def setUp(self):
        super().setUp()
        self.model = CACHE / "models" / self.MODEL
        if not (self.model / "complete").exists():
            self.skipTest(f"{self.MODEL} has not been downloaded: .ci/extras does that")
        self.weights = safetensors().torch.load_file(self.model / "model.safetensors")

    def start(self, *arguments):
        command = [BUILD / "examples" / self.PROGRAM, "-t", self.folder / "trace.npz", *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)

    def traced(self, *arguments):
        done = self.start(*arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        with numpy.load(self.folder / "trace.npz") as trace:
            return done.stdout, {name: torch.tensor(trace[name]) for name in trace.files}

    def assert_complains(self, text, *arguments):
        done = self.start(*arguments)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertRegex(done.stderr, text)


class Resnet(Example):
    PROGRAM, MODEL = "resnet", "timm/resnet18.a1_in1k"

    def picture(self, channels=3):
        blots = f.interpolate(torch.rand(1, channels, 6, 8), (300, 420), mode="bilinear")
        return (blots[0].permute(1, 2, 0) * 255).byte().contiguous()

    def assert_prepared(self, actual, pixels, levels):
        x = pixels.expand(-1, -1, 3) if pixels.shape[2] == 1 else pixels[:, :, :3]
        x = f.interpolate(x.permute(2, 0, 1)[None] / 1, (235, 329), mode="bicubic", antialias=True)
        mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[
            ..., None, None
        ]
        restored = (actual * deviation + mean) * 255
        torch.testing.assert_close(restored, x[..., 6:230, 52:276], rtol=0, atol=levels)

    def test_the_logits_and_the_top_five(self):
        names = json.dumps({"id2label": {n: f"class-{n}" for n in range(1000)}}).encode()
        pixels = self.picture(4)
        path = self.write("a.png", png(pixels))
        shown, trace = self.traced("-n", self.write("names", names), self.model, path)
        self.assert_prepared(trace["input"], pixels, levels=1.2)
        logits = resnet18(self.weights, trace["input"])
        torch.testing.assert_close(trace["logits"], logits, **CLOSE)
        top = zip(*logits[0].softmax(0).topk(5))
        self.assertEqual(shown.split(), " ".join(f"{p:.1%} {n} class-{n}" for p, n in top).split())

    def test_jpeg(self):
        if shutil.which("cjpeg") is None:
            self.skipTest("there is no cjpeg: .ci/extras installs it")
        pixels = self.picture(1)
        source = b"P5 420 300 255\n" + pixels.numpy().tobytes()
        jpeg = subprocess.check_output(["cjpeg", "-quality", "100"], input=source)
        trace = self.traced(self.model, self.write("a.jpg", jpeg))[1]
        self.assert_prepared(trace["input"], pixels, levels=2.5)
        self.assert_complains("Premature end", self.model, self.write("a.jpg", jpeg[:-999]))

    def test_the_wrong_weights_are_listed(self):
        del self.weights["fc.bias"]
        self.weights |= {"fc.weight": torch.ones(10, 512), "extra": torch.ones(1)}
        torch.save(self.weights, self.folder / "a.pth")
        listed = r"shape: fc.weight is \[10, 512\].*\n.*missing: fc.bias\n.*unexpected: extra"
        self.assert_complains(listed, self.folder / "a.pth", "a.png")
