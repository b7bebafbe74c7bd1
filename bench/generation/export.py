"""Usage: export.py FOLDER. Writes SmolLM2-135M for torchc and llama.cpp, and a text's logits."""

import sys
from pathlib import Path

import gguf
import numpy
import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = Path("/usr/share/common-licenses/Apache-2.0")
CAPACITY = 1024


class NextToken(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        cache = {"batch_size": 1, "max_cache_len": CAPACITY}
        model.generation_config = GenerationConfig(
            use_cache=True, cache_implementation="static", cache_config=cache
        )
        self.cached = TorchExportableModuleWithStaticCache(model)

    def forward(self, ids: Tensor, positions: Tensor) -> Tensor:
        return self.cached(input_ids=ids, cache_position=positions)[:, -1]


class AllLogits(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> Tensor:
        return self.model(ids, use_cache=False).logits


def write_decoder(model: nn.Module, path: Path) -> None:
    count = torch.export.Dim("count", max=CAPACITY - 1)
    example = torch.ones(1, 3, dtype=torch.long), torch.arange(3)
    sizes = {1: count}, {0: count}
    torch.export.save(torch.export.export(NextToken(model), example, dynamic_shapes=sizes), path)


def write_gguf(model: nn.Module, path: Path) -> None:
    """With no vocabulary, since the peer is given ids."""
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(CAPACITY)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbours, where transformers rotates the two halves of a head.
            weight = (
                weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
            )
        weight = weight.half() if weight.dim() == 2 else weight
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@torch.no_grad()
def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32).eval()
    words = " ".join(TEXT.read_text().split())
    ids = AutoTokenizer.from_pretrained(NAME)(words, return_tensors="pt").input_ids[:, :512]
    numpy.save(folder / "text.npy", ids.numpy())
    numpy.save(folder / "logits.npy", AllLogits(model)(ids).numpy())
    torch.export.save(torch.export.export(AllLogits(model), (ids,)), folder / "logits.pt2")
    write_gguf(model, folder / "F16.gguf")
    write_decoder(model, folder / "float32.pt2")
    published = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.bfloat16).eval()
    write_decoder(published, folder / "bfloat16.pt2")
    (folder / "complete").touch()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
