"""Usage: chat.py FOLDER [MODEL]. Exports a language model with its key-value cache for chat.c."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

CAPACITY = 2048  # tokens, as in chat.c


class NextToken(nn.Module):
    """Adds tokens to the cache, at their positions, and gives the logits of the next."""

    def __init__(self, name: str) -> None:
        super().__init__()
        model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        cache = {"batch_size": 1, "max_cache_len": CAPACITY}
        model.generation_config = GenerationConfig(
            use_cache=True, cache_implementation="static", cache_config=cache
        )
        self.cached = TorchExportableModuleWithStaticCache(model)

    def forward(self, ids: Tensor, positions: Tensor) -> Tensor:
        return self.cached(input_ids=ids, cache_position=positions)[:, -1]


@torch.no_grad()
def main(folder: str, name: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> None:
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    example = torch.ones(1, 3, dtype=torch.long), torch.arange(3)
    count = torch.export.Dim("count", max=CAPACITY - 1)
    sizes = {1: count}, {0: count}
    program = torch.export.export(NextToken(name).eval(), example, dynamic_shapes=sizes)
    torch.export.save(program, Path(folder, "model.pt2"))


if __name__ == "__main__":
    main(*sys.argv[1:])
