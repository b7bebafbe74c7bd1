"""Usage: compare.py TORCHC EMPTY-FOLDER. Compares plans in int8 with PyTorch in float32."""

import subprocess
import sys
from pathlib import Path

import numpy
import onnxruntime
import published
import skimage.data
import timm
import torch
from onnxruntime_int8_peer import write_quantized
from torch import Tensor, nn
from torchvision.transforms import v2
from transformers import AutoModel, AutoTokenizer

ENCODERS = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "intfloat/e5-small-v2",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
)
CLASSIFIERS = ("resnet18.a1_in1k", "resnet50.a1_in1k")
PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket")
TEXT = Path("/usr/share/common-licenses/Apache-2.0")


def run_plan(net: nn.Module, x: Tensor, torchc: str, work: Path) -> Tensor:
    model, given, found = work / "model.pt2", work / "x.npy", work / "y.npy"
    torch.export.save(torch.export.export(net, (x,)), model)
    numpy.save(given, x.numpy())
    subprocess.run([torchc, "run", "--precision=int8", model, given, "-o", found], check=True)
    return torch.from_numpy(numpy.load(found))


def run_peer(net: nn.Module, x: Tensor, work: Path) -> Tensor:
    floats, integers = work / "model.onnx", work / "int8.onnx"
    torch.onnx.export(net, (x,), floats, input_names=["x"], external_data=False, verbose=False)
    write_quantized(floats, integers)
    return torch.from_numpy(onnxruntime.InferenceSession(integers).run(None, {"x": x.numpy()})[0])


def compare_encoder(name: str, torchc: str, work: Path) -> None:
    net = published.Text(AutoModel.from_pretrained(name)).eval()
    words = TEXT.read_text().split()
    passages = [" ".join(words[start : start + 100]) for start in range(0, 1200, 300)]
    tokens = AutoTokenizer.from_pretrained(name)(passages, truncation=True, max_length=96)
    x = torch.tensor([tokens.input_ids, tokens.attention_mask])
    exact = net(x)
    ours, theirs = (
        float((found - exact).norm() / exact.norm())
        for found in (run_plan(net, x, torchc, work), run_peer(net, x, work))
    )
    print(f"{name}: int8 has a relative error of {ours:.4f}; ONNX Runtime's has {theirs:.4f}")


def compare_classifier(name: str, torchc: str, work: Path) -> None:
    net = timm.create_model(name, pretrained=True).eval()
    crop = v2.Compose(
        [
            v2.ToImage(),
            v2.RandomResizedCrop(224, scale=(0.4, 1)),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(net.pretrained_cfg["mean"], net.pretrained_cfg["std"]),
        ]
    )
    x = torch.stack([crop(getattr(skimage.data, photo)()) for photo in PHOTOGRAPHS * 25])
    agreed = (run_plan(net, x, torchc, work).argmax(1) == net(x).argmax(1)).sum()
    print(f"{name}: int8 gives float32's top class for {agreed} of {len(x)} crops")


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    for encoder in ENCODERS:
        compare_encoder(encoder, sys.argv[1], Path(sys.argv[2]))
    for classifier in CLASSIFIERS:
        compare_classifier(classifier, sys.argv[1], Path(sys.argv[2]))
