"""Small programs, each of which uses one thing that an exported file can hold.

A function returns the module, a list of calls whose first is the example, and the dynamic sizes.
A call is a tuple of positional arguments, or a Call.
"""

import collections
import dataclasses

import torch
import torch.nn.functional as F
from torch import nn, randn
from torch._higher_order_ops import while_loop
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan
from torch.export import Dim

Call = collections.namedtuple("Call", "args kwargs")
Pair = collections.namedtuple("Pair", "first second")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="features.Pair")


@dataclasses.dataclass
class Box:
    inside: torch.Tensor
    other: torch.Tensor


torch.export.register_dataclass(Box, serialized_type_name="features.Box")
FEATURES = {}
batch = {0: Dim("batch")}
free = {0: Dim.DYNAMIC}


def feature(function):
    FEATURES[function.__name__] = function
    return function


def module(forward, **members):
    """A module with this `forward`. A tensor among the members becomes a buffer."""
    made = type("Net", (nn.Module,), {"forward": forward, "__module__": "features"})()
    for name, member in members.items():
        is_buffer = type(member) is torch.Tensor
        (made.register_buffer if is_buffer else made.__setattr__)(name, member)
    return made.eval()


def rows(*counts, width=4):
    return [(randn(count, width),) for count in counts]


@feature
def perceptron():
    net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))
    return net.eval(), rows(2, 1, 7), [{0: Dim("batch", max=64)}]


@feature
def sizes():
    def forward(self, x):
        n = x.shape[0]
        parts = (n // 3, n % 3, -n // 2, (3 - n) % 4, n * n - 1, torch.sym_max(n, 6), n**2)
        ratio = n / 4
        scaled = x * ratio + torch.sym_int(ratio * 3) - torch.sym_float(n) / torch.sym_sqrt(n)
        return scaled, torch.arange(2 * n + 1), x.new_zeros(torch.sym_min(n, 5)), parts, n > 6

    return module(forward), rows(5, 3, 11), [free]


@feature
def numbers():
    def forward(self, x, count):
        halves = count * 0.5 + 2**40, count / 2, 1 - count, count // 2, 2.0**x, x.half() * 3
        masked = x.masked_fill(x > 0, float("-inf")).clamp(max=float("inf"))
        return halves, masked, torch.full_like(x, float("nan")), (x * (1 + 2j)).imag, count > 1.5

    return module(forward), [(randn(3), torch.arange(3)), (randn(3), torch.arange(3) * 3)], None


@feature
def masked():
    return module(lambda self, x: x.masked_fill(x > 0, float("-inf"))), rows(2, 3), [batch]


@feature
def windows():
    return module(lambda self, x: x.as_strided((3, 2), (4, 1), 1) * 2), rows(3, 3), None


@feature
def depends_on_data():
    def forward(self, x):
        count = (x > 0).sum().item()
        torch._check(count >= 0)
        torch._check(count <= 20)
        return x[x > 0], x.nonzero(), torch.ones(count) * x.max().item()

    return module(forward), rows(3, 2, 4), [batch]


@feature
def nested():
    def forward(self, pair, named, box, *, extra, scale):
        total = pair.first + pair.second[0] * named["a"] + named[7] + box.inside - box.other
        return {"total": total * scale, "rest": [extra.sum(), None, (3, 1.5)], "in": extra}

    def call(n):
        a, b, c, d, e, f, g = randn(7, n).clone().unbind()
        arguments = Pair(a.clone(), [b.clone()]), {"a": c.clone(), 7: d.clone()}, Box(e + 0, f + 0)
        return Call(arguments, {"extra": g.clone(), "scale": 2.5})

    shapes = [Pair(free, [free]), {"a": free, 7: free}, [free, free], free, None]
    return module(forward), [call(3), call(5)], shapes


@feature
def fixed_arguments():
    def forward(self, x, count, mode, flag, absent):
        return x * count + len(mode) + flag

    return module(forward), [(randn(2), 3, "plain", True, None)] * 2, None


@feature
def integer_argument():
    calls = [(randn(9), 4), (randn(9), 7)]
    return module(lambda self, x, count: x[:count] * count), calls, [None, Dim.DYNAMIC]


@feature
def derived_sizes():
    def forward(self, x, y, z):
        return x + y[1:], z.reshape(-1, 4).sum(1)

    def call(n, m):
        return randn(n), randn(n + 1), randn(4 * m)

    n, m = Dim("n", min=3, max=20), Dim("m")
    return module(forward), [call(5, 3), call(3, 9)], [{0: n}, {0: n + 1}, {0: 4 * m}]


@feature
def guarded():
    def forward(self, x, y):
        return x * 2 + y if x.shape[0] % 3 == 1 else x - y

    return module(forward), [(randn(4), randn(4)), (randn(7), randn(7))], [free, free]


@feature
def variadic():
    calls = [(randn(n), randn(n)) for n in (3, 5)]
    return module(lambda self, *args: args[0] * args[1]), calls, {"args": (free, free)}


@feature
def shared_layer():
    layer = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
    return nn.Sequential(layer, nn.Tanh(), layer).eval(), rows(2, 3), [batch]


@feature
def constants():
    def forward(self, x):
        return (x * self.plain + self.kept + self.unsaved) @ torch.tensor(
            [1.0, 2, 3, 4]
        ) + self.no.sum()

    net = module(forward, kept=randn(4, 2)[:, 1], no=randn(0, 3))
    net.plain = randn(4)
    net.register_buffer("unsaved", randn(4), persistent=False)
    return net, rows(2, 3), [batch]


@feature
def tied():
    net = nn.Sequential(nn.Embedding(9, 4), nn.Tanh(), nn.Linear(4, 9))
    net[2].weight = net[0].weight
    return net.eval(), [(torch.arange(3),), (torch.arange(9),)], [batch]


@feature
def writes():
    def forward(self, x, cache):
        self.steps.add_(1)
        self.total[1:].add_(x[0, 1:])
        cache.view(-1).mul_(2)
        cache.add_(x)
        return cache * self.steps + self.total

    net = module(forward, steps=torch.zeros(()), total=torch.zeros(4))
    return net, [(randn(2, 4), randn(2, 4)) for _ in range(3)], None


@feature
def branches():
    def forward(self, x):
        by_value = torch.cond(x.sum() > 0, lambda t: self.layer(t), lambda t: t.cos(), (x,))
        return torch.cond(
            x.shape[0] > 3, lambda t: (t + 1, t * 2), lambda t: (-t, t / 2), (by_value,)
        )

    calls = [(torch.ones(2, 4),), (-torch.ones(5, 4),), (torch.ones(6, 4),)]
    return module(forward, layer=nn.Linear(4, 4)), calls, [batch]


@feature
def loop():
    def forward(self, x, limit):
        def step(i, total):
            return i + 1, self.layer(total).tanh()

        return while_loop(lambda i, total: i < limit, step, (torch.tensor(0), x))

    calls = [(randn(4), torch.tensor(limit)) for limit in (3, 0, 40)]
    return module(forward, layer=nn.Linear(4, 4)), calls, None


@feature
def scanned():
    def forward(self, x):
        def step(state, row):
            state = (self.layer(state) + row).tanh()
            return state, state * 2

        return scan(step, torch.zeros(4), x)

    return module(forward, layer=nn.Linear(4, 4)), rows(3, 6), [batch]


@feature
def mapped():
    def forward(self, x, bias):
        return map_rows(lambda row, extra: (row.sin() + extra, row.sum()), x, bias)

    return module(forward), [(randn(3, 4), randn(4)), (randn(5, 4), randn(4))], [batch, None]


@feature
def regions():
    def forward(self, x):
        with torch.no_grad():
            fixed = self.first(x)
        with torch.autocast("cpu", torch.bfloat16):
            narrow = self.first(x)
            with torch.autocast("cpu", enabled=False):
                wide = self.second(x)
        return self.second(x) + fixed, narrow, wide

    return module(forward, first=nn.Linear(4, 4), second=nn.Linear(4, 4)), rows(2, 3), [batch]


@torch.library.custom_op("sample::accumulate", mutates_args=["total"])
def accumulate(total: torch.Tensor, x: torch.Tensor, scale: float) -> torch.Tensor:
    total.add_(x * scale)
    return total.sum()


accumulate.register_fake(lambda total, x, scale: total.new_empty(()))


@feature
def custom_operator():
    def forward(self, x):
        whole = accumulate(self.total, x, 2.0)
        return whole + accumulate(self.total[1:3], x[:2], 0.5), self.total + 0

    return module(forward, total=torch.zeros(4)), [(randn(4),) for _ in range(3)], None


@feature
def newer_operators():
    """Those that libtorch 1.13 lacks."""

    def forward(self, q, k, mask):
        attend = F.scaled_dot_product_attention
        grouped = attend(q, k, k, is_causal=True, scale=0.3, enable_gqa=True)
        masked = attend(q, q, q, mask), attend(q, q, q, mask.float())
        flat = grouped.transpose(1, 2).contiguous().view(2, -1, 32)
        normed = self.norm(q), F.rms_norm(q, (8,))
        reduced = mask.any((0, 1)), mask.all((0, 1), keepdim=True), q.var(1, correction=2)
        return flat, masked, normed, reduced, q[:1, :1].squeeze((0, 1)), q.std(2)

    def call(n):
        mask = randn(n, n) > 0
        mask[0] = False
        return randn(2, 4, n, 8), randn(2, 2, n, 8), mask

    n = Dim("n")
    norm = nn.RMSNorm(8, 1e-3)
    nn.init.normal_(norm.weight)
    return module(forward, norm=norm), [call(3), call(6)], [{2: n}, {2: n}, {0: n, 1: n}]


@feature
def recurrent():
    def forward(self, x):
        return self.encoder(self.gru(self.lstm(x)[0])[0])

    encoder = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
    net = module(forward, lstm=nn.LSTM(4, 4, 2, dropout=0.5), gru=nn.GRU(4, 4), encoder=encoder)
    return net, [(randn(3, 2, 4),), (randn(3, 2, 4),)], None


def classifier():
    layers = nn.Conv1d(2, 3, 1), nn.BatchNorm1d(3), nn.Flatten(), nn.Dropout(0.5), nn.Linear(12, 2)
    return nn.Sequential(*layers)


@feature
def evaluating():
    return classifier().eval(), [(randn(n, 2, 4),) for n in (3, 5)], [batch]


@feature
def training():
    return classifier().train(), [(randn(n, 2, 4),) for n in (3, 5, 4)], [batch]


@feature
def stochastic_depth():
    def forward(self, x):
        return x * x.new_empty(x.shape[0], 1).bernoulli_(0.5)

    return module(forward).train(), rows(3, 4), [batch]
