"""Layers of random sizes that torchc's training kernels take."""

import random

import layer_stand_ins
import torch
from harness import assert_same
from layer_cases import later
from layer_checks import LayerTest, flatten
from samples import IS_OLD
from torch import randn


def max_pool(pick):
    window = (pick(1, 4), pick(1, 4))
    keywords = {"stride": (pick(1, 3), pick(1, 3)), "padding": [pick(0, n // 2) for n in window]}
    x = randn(2, pick(2, 5), pick(4, 12), pick(4, 30)).round()  # with ties
    return "MaxPool2d", (window,), keywords, [x], {}


def batch_norm(pick):
    channels, size = (
        pick(1, 5),
        [(pick(16, 2500),), (4, pick(4, 9)), (2, 3, pick(3, 5))][pick(0, 2)],
    )
    keywords = {"affine": pick(0, 3) > 0, "track_running_stats": pick(0, 3) > 0}
    x = randn(pick(1, 4), channels, *size) + pick(0, 20)
    return f"BatchNorm{len(size)}d", (channels,), keywords, [x], {}


def conv(pick):
    window, channels = (pick(1, 5), pick(1, 4)), pick(1, 13)
    keywords = {"padding": [pick(0, n - 1) for n in window], "bias": pick(0, 2) > 0}
    x = randn(pick(2, 19), channels, pick(5, 9), pick(3, 8) + 4 * (window[1] - 1))
    return "Conv2d", (channels, pick(1, 19), window), keywords, [x], {}


def lstm(pick):
    keywords = {name: pick(0, 1) > 0 for name in ("bias", "bidirectional", "batch_first")}
    keywords |= {"num_layers": pick(1, 2), "dropout": 0.3 * pick(0, 1)}
    size, x = pick(1, 35), randn(pick(6, 19), pick(6, 19), pick(1, 9))
    passes = keywords["num_layers"] * (1 + keywords["bidirectional"])
    state = randn(2, passes, x.size(0 if keywords["batch_first"] else 1), size)
    return "LSTM", (x.size(2), size), keywords, [x, *state], {}


def attention(pick):
    heads, steps = pick(2, 3), (pick(8, 40), pick(120, 150))[pick(0, 1)]
    keywords, x = {"batch_first": pick(0, 1) > 0}, 2 * randn(2, steps, heads * pick(1, 35))
    x = x if keywords["batch_first"] else x.transpose(0, 1).contiguous()
    only_c = {"need_weights": False, "is_causal": pick(0, 1) > 0}
    return "MultiheadAttention", (x.size(2), heads), keywords, [x, x, x], only_c


def linear(pick):
    size, out = pick(60, 140), pick(2, 90)
    return "Linear", (size, out), {}, [randn(pick(8, 40), size).relu()], {}


# The maker of cases, and the node that shows that the kernel ran.
KERNELS = {max_pool: "MaxPool2DBackward", batch_norm: "BatchNormBackward"}
KERNELS |= {linear: "LinearBackward"}
KERNELS |= {conv: "Conv2DBackward", lstm: "LstmBackward", attention: "SelfAttentionBackward"}


def node_names(output):
    names, nodes, seen = set(), [output.grad_fn], set()
    while nodes:
        node = nodes.pop()
        if node is not None and node not in seen:
            seen.add(node)
            names.add(node.name())
            nodes += [following for following, _ in node.next_functions]
    return names


def assert_near(actual, expected):
    """To a share of the largest element, since sums in another order round differently."""
    assert len(actual) == len(expected)
    for ours, theirs in zip(actual, expected):
        scale = 1 if theirs is None else max(1, theirs.nan_to_num(0, 0, 0).abs().max().item())
        assert_same(ours, theirs, rtol=0, atol=2e-5 * scale)


class KernelCase(LayerTest):
    def cases(self, maker, count):
        """Each is the module, the reference, a function that runs that, and the inputs."""
        self.c.scope_set_threads(2)
        chance = random.Random(0)
        for _ in range(count):
            name, arguments, keywords, inputs, only_c = maker(chance.randint)
            reference = layer_stand_ins.make(name, arguments, keywords)
            with torch.no_grad():
                for parameter in reference.parameters():
                    parameter += 0.05 * torch.randn_like(parameter)
            module = self.make(name, arguments, keywords | only_c)
            self.c.module_load_state(module, self.state_of(reference.state_dict()))

            def run(*x, layer=reference, only_c=only_c, is_fused=False):
                if isinstance(layer, torch.nn.MultiheadAttention):
                    steps = x[0].size(int(layer.batch_first))
                    mask = later(steps, steps) if only_c["is_causal"] else None
                    hint = {} if IS_OLD else {"is_causal": only_c["is_causal"]}
                    return [layer(*x, attn_mask=mask, need_weights=not is_fused, **hint)[0], None]
                return flatten(layer(x[0], x[1:]) if len(x) > 1 else layer(*x))

            yield module, reference, run, inputs
