"""Usage: fine_tune_peer.py FOLDER. Exports published architectures there for fine_tune.c, and times
PyTorch's own steps with its fused AdamW."""

import sys
import timeit
from pathlib import Path

import numpy
import torch
import torchvision
from torch import Tensor, nn
from transformers import BertConfig, BertForSequenceClassification

CLASSES = 10


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        config = BertConfig(hidden_size=384, intermediate_size=1536, num_labels=CLASSES)
        self.model = BertForSequenceClassification(config)

    def forward(self, ids: Tensor) -> Tensor:
        return self.model(ids).logits


def run(folder: Path, net: nn.Module, x: Tensor) -> None:
    labels = torch.arange(len(x)) % CLASSES
    if not folder.exists():
        folder.mkdir()
        torch.export.save(torch.export.export(net.train(), (x,)), folder / "model.pt2")
        numpy.save(folder / "x.npy", x.numpy())
        numpy.save(folder / "labels.npy", labels.numpy())
    optimizer = torch.optim.AdamW(net.parameters(), 1e-5, fused=True)
    losses = []

    def step() -> None:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(net(x), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())

    torch.manual_seed(0)
    name = f"AdamW step, {folder.name}"
    print(name, "Python", min(timeit.repeat(step, number=1, repeat=9)), sep="\t")
    print(f"{name}: the last loss is {losses[-1]:.4f} in PyTorch")


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    run(folder / "MiniLM-L12, 8 x 32 tokens", Classifier(), torch.randint(30000, (8, 32)))
    images = torch.randn(8, 3, 224, 224)
    run(folder / "ResNet-18, 8 x 224x224", torchvision.models.resnet18(num_classes=CLASSES), images)
    run(
        folder / "ResNet-50, 4 x 224x224",
        torchvision.models.resnet50(num_classes=CLASSES),
        images[:4],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
