"""Usage: classify.py FOLDER [MODEL]. Exports an ImageNet classifier of timm's for classify.c."""

import sys
from pathlib import Path

import timm
import torch
from timm.data import ImageNetInfo


def main(folder: str, name: str = "hf-hub:timm/resnet18.a1_in1k") -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    model = torch.nn.Sequential(timm.create_model(name, pretrained=True), torch.nn.Softmax(1))
    program = torch.export.export(model.eval(), (torch.zeros(1, 3, 224, 224),))
    torch.export.save(program, Path(folder, "model.pt2"))
    labels = ImageNetInfo().label_descriptions()
    Path(folder, "labels.txt").write_text("".join(f"{label}\n" for label in labels))


if __name__ == "__main__":
    main(*sys.argv[1:])
