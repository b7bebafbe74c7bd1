"""Usage: halves.py FOLDER. Programs in bfloat16 and float16, in the form of make_samples.py's.

Each call also has an "exact" result, which is computed in float32 from the same weights and inputs.
"""

import copy
import sys
import warnings
from pathlib import Path

import torch
import torch.nn.functional as F
import transformers as hf
from architectures import ARCHITECTURES, DECODER, free
from features import Call, module
from make_samples import record, write
from torch import nn, randn
from torch.utils._pytree import tree_map_only
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

CAPACITY = 40


def architecture(name):
    def make(dtype):
        model, calls, sizes = ARCHITECTURES[name]()
        return model.to(dtype), calls[:2], sizes

    return make


def cached_llama(dtype):
    config = hf.LlamaConfig(**{**DECODER, "use_cache": True})
    model = hf.LlamaForCausalLM(config).eval().to(dtype)
    model.generation_config = hf.GenerationConfig(
        use_cache=True,
        cache_implementation="static",
        cache_config={"batch_size": 1, "max_cache_len": CAPACITY, "device": "cpu"},
    )
    calls = []
    for places in torch.arange(20).split([14, 1, 1, 3, 1]):
        tokens = torch.randint(3, 99, (1, len(places)))
        calls.append(Call((), {"input_ids": tokens, "cache_position": places}))
    length = torch.export.Dim("length", max=CAPACITY - 1)
    sizes = {"input_ids": {1: length}, "cache_position": {0: length}}
    return TorchExportableModuleWithStaticCache(model), calls, sizes


def layers(dtype):
    def forward(self, x):
        image = self.up(F.avg_pool2d(self.depthwise(x), 2))
        volume = self.volume(F.pad(x, (1, 1), value=0.5).unsqueeze(1))
        rows = torch.einsum("bchw,ck->bwhk", self.norm(x), self.table).mean(1) @ self.table.t()
        return (
            image,
            (volume * 3).tanh(),
            self.lstm(rows)[0] * 3 + 1,
            rows.softmax(1, dtype=torch.float32),
        )

    net = module(
        forward,
        depthwise=nn.Conv2d(4, 4, 3, groups=4),
        up=nn.ConvTranspose2d(4, 3, 2, 2),
        volume=nn.Conv3d(1, 2, 3),
        norm=nn.GroupNorm(2, 4),
        lstm=nn.LSTM(4, 5, batch_first=True),
        table=randn(4, 7),
    )
    return net.to(dtype), [(randn(n, 4, 8, 8),) for n in (2, 3)], [{0: free}]


def masked(dtype):
    def forward(self, x, is_hidden):
        mask = torch.zeros_like(x[0, 0]).masked_fill(is_hidden, torch.finfo(x.dtype).min)
        by_hand = (x @ x.mT + mask).softmax(-1) @ x
        return by_hand, F.scaled_dot_product_attention(x, x, x, mask)

    is_hidden = torch.ones(20, 20).triu(1).bool() | (torch.arange(20) > 2)
    return module(forward), [(randn(2, 3, 20, 20), is_hidden)], None


def memory(dtype):
    def forward(self, x):
        self.total.add_(x[0])
        self.recent[1:3].copy_(x[:2] * 3)
        return torch.cat([self.recent, x]) * self.total

    net = module(forward, total=randn(30), recent=randn(4, 30))
    return net.to(dtype), [(randn(n, 30),) for n in (5, 3, 5)], [{0: free}]


def to_dtype(calls, dtype):
    return tree_map_only(torch.Tensor, lambda x: x.to(dtype) if x.is_floating_point() else x, calls)


def write_with_exact(folder, name, make, dtype):
    torch.manual_seed(0)
    net, calls, sizes = make(dtype)
    calls = to_dtype([x if isinstance(x, Call) else Call(x, {}) for x in calls], dtype)
    torch.manual_seed(0)
    exact = make(torch.float32)[0]
    exact.load_state_dict(net.state_dict())
    for wide, narrow in zip(exact.buffers(), net.buffers()):
        wide.copy_(narrow)
    exact_calls = [record(exact, call) for call in to_dtype(copy.deepcopy(calls), torch.float32)]
    write(folder, name, lambda: (net, calls, sizes), decomposes=False, keeps_state=False)
    facts = torch.load(folder / f"{name}.pt")
    for call, exact_call in zip(facts["calls"], exact_calls):
        call["exact"] = exact_call["result"]
    torch.save(facts, folder / f"{name}.pt")


def main(folder):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    published = "bert", "llama", "gpt2", "t5_encoder", "vit", "resnet"
    programs = {name: architecture(name) for name in published}
    programs.update((make.__name__, make) for make in (cached_llama, layers, masked, memory))
    for name, make in programs.items():
        for dtype in "bfloat16", "float16":
            write_with_exact(folder, f"{name}_{dtype}", make, getattr(torch, dtype))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
