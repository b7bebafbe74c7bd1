"""Usage: search.py FOLDER [MODEL]. Exports a sentence encoder for search.c."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

LONGEST = 256  # tokens, as in search.c


class Embedder(nn.Module):
    """The mean of a sentence's token vectors, scaled to length 1."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(name, dtype=torch.float32)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        vectors = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        total = (vectors * mask[..., None]).sum(1)
        return total * total.pow(2).sum(1, keepdim=True).rsqrt()


def main(folder: str, name: str = "sentence-transformers/all-MiniLM-L6-v2") -> None:
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    example = torch.ones(2, 8, dtype=torch.long), torch.ones(2, 8, dtype=torch.long)
    sizes = {0: torch.export.Dim("rows"), 1: torch.export.Dim("tokens", max=LONGEST)}
    program = torch.export.export(Embedder(name).eval(), example, dynamic_shapes=(sizes, sizes))
    torch.export.save(program, Path(folder, "model.pt2"))


if __name__ == "__main__":
    main(*sys.argv[1:])
