"""Usage: schedules.py FOLDER. Programs for the scheduler, in the form of make_samples.py's.

Those named "kernels_*" need no step of libtorch's. Those named "random_*" are seeded chains of
views, writes and arithmetic, with state.
"""

import random
import sys
import warnings
from pathlib import Path

import torch
import torch.nn.functional as F
from features import module
from make_samples import write
from torch import nn, randint, randn
from torch.export import Dim

free = Dim.DYNAMIC
SIZES = (5, 9, 3, 300)
RANDOM_PROGRAMS = 40


def kernels_integers():
    def forward(self, i, x):
        small, byte, j = i.to(torch.int8), i.to(torch.uint8), i[:, :1].int()
        odd = i * 2 + 1
        sums = i + j, j - 3, 7 - i, small * small, byte + small, i.add(j, alpha=3), -byte
        quotients = i // odd, i.div(odd, rounding_mode="trunc"), i % odd, i.fmod(-7), i / 4, i // -1
        bits = i & j, i | 5, i ^ odd, ~i, ~(i > 0), (i > 0) & (x < 0), (i > 0) | (j > 0)
        order = i == j, i != 0, i < x, x <= 0.1, small > -3, i >= j, i > 0.5, byte < 9
        logic = i.logical_and(x), x.logical_or(j), i.logical_xor(j), x.logical_not()
        limits = i.clamp(-3, 9), i.clamp(min=j), i.minimum(j), i.maximum(odd), small.abs()
        choices = torch.where(x > 0, i, j), i.masked_fill(x > 0, 4), torch.where(i > 0, x, 0.5)
        casts = (x * 9).long(), x.bool(), small.float(), i.bool().int(), j.type_as(x)
        scans = i.cumsum(1), (i > 0).cumsum(0), i.sum(), small.sum(1, keepdim=True), i.argmax(1)
        truths = (i > 90).any(1), i.all(0), byte.any(), (x > -9).all(), x.argmin(0), x.argmax()
        return sums, quotients, bits, order, logic, limits, choices, casts, scans, truths

    calls = [(randint(-200, 200, (4, n)), randn(4, n)) for n in SIZES]
    return module(forward), calls, [{1: free}, {1: free}]


def kernels_indexing():
    def forward(self, x, i):
        rows, n = i[0], x.shape[0]
        picks = x[rows], x[:, i], x[i, :, i - 3], x[i[:, :1], i[:1]], x[..., rows.int()], i[i]
        gathers = x.index_select(1, rows), x[:, 0].gather(1, i), self.table[i], F.embedding(i, x[0])
        order = (torch.arange(n) + i[0, 0]) % n
        scatters = (
            x.index_copy(0, order, x * 2),
            x.index_put((order[:2],), x[0, :1]),
            x.scatter(0, order.view(-1, 1, 1).expand(n, 2, 3), x.sin()),
        )
        moves = x.roll((1, -5), (0, 2)), torch.stack([x, x.cos()], -1), F.pad(x, (1, 2), value=3)
        return picks, gathers, scatters, moves, torch.cat([x, x[:, :1]], 1)

    calls = [(randn(n, 4, 3), randint(0, 3, (3, 2))) for n in SIZES]
    return module(forward, table=randn(3, 2)), calls, [{0: free}, None]


def kernels_views():
    def forward(self, x):
        a, b, c = x.split([1, 2, 3], 2)
        turned = x.permute(2, 0, 1)
        shaped = turned.reshape(-1), turned.flatten(1), x.unflatten(2, (2, -1)), x.mT.contiguous()
        rest = a.squeeze(), a.squeeze((0, 2)), a.expand_as(x), x[0].T, x.sum().view(1, 1)
        return b[:, 1:-1:2], c.unbind(2), x.chunk(4, 2), shaped, rest, x.view_as(turned), x.detach()

    return module(forward), [(randn(2, n + 2, 6),) for n in SIZES], [{1: free}]


def kernels_images():
    def forward(self, x):
        y = self.conv(x)
        convs = y, self.same(x), self.up(x), self.line(x[0]), self.volume(x.unsqueeze(1))
        pools = F.max_pool2d(x, 3, 2, 1, ceil_mode=True), F.avg_pool2d(x, 2), F.avg_pool1d(x[0], 3)
        sizes = F.adaptive_avg_pool2d(x, (3, 2)), F.interpolate(x, scale_factor=1.5)
        pads = F.pad(x, (1, 2, 2, 0), "reflect"), F.pixel_shuffle(x, 2), F.glu(x, 1)
        norms = self.norm(y), F.group_norm(x, 2), F.instance_norm(x), self.slopes(x), x.softmax(1)
        return convs, pools, sizes, pads, norms, F.interpolate(x, (5, 7), mode="bilinear")

    net = module(
        forward,
        conv=nn.Conv2d(4, 6, 3, 2, 1, groups=2),
        same=nn.Conv2d(4, 2, (2, 3), padding="same", dilation=2),
        up=nn.ConvTranspose2d(4, 3, 3, 2, 1, 1),
        line=nn.Conv1d(9, 2, 2),
        volume=nn.Conv3d(1, 2, 2),
        norm=nn.BatchNorm2d(6),
        slopes=nn.PReLU(4),
    )
    return net, [(randn(2, 4, 9, n + 6),) for n in SIZES[:3]], [{3: free}]


def kernels_decoder():
    """A spelled-out RMS norm, grouped keys in a cache, a tied table, and the last logits."""

    def forward(self, tokens):
        places = self.length + torch.arange(tokens.shape[1])
        x = self.embed(tokens)
        y = self.gain * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5))
        query, key, value = (
            self.project(y).unflatten(2, (8, 16)).transpose(1, 2).split([4, 2, 2], 1)
        )
        self.keys.index_copy_(2, places, key)
        self.values.index_copy_(2, places, value)
        self.length.add_(tokens.shape[1])
        shared = [
            cache[:, :, None].expand(2, 2, 2, 40, 16).reshape(2, 4, 40, 16)
            for cache in (self.keys, self.values)
        ]
        y = F.scaled_dot_product_attention(query, *shared, torch.arange(40) <= places[:, None])
        return F.linear(x + y.transpose(1, 2).flatten(2), self.embed.weight)[:, -1] / 64

    length = torch.zeros(1, dtype=torch.long)
    net = module(
        forward,
        embed=nn.Embedding(512, 64),
        project=nn.Linear(64, 128),
        gain=randn(64),
        keys=torch.zeros(2, 2, 40, 16),
        values=torch.zeros(2, 2, 40, 16),
        length=length,
        length_again=length[:],
    )
    return net, [(randint(512, (2, n)),) for n in (3, 1, 1, 30)], [{1: Dim("count", max=39)}]


def kernels_cache():
    """One layer of attention over all that it has seen."""

    def forward(self, tokens):
        places = self.length + torch.arange(tokens.shape[0])
        query, key, value = self.project(self.embed(tokens)).chunk(3, -1)
        self.keys.index_copy_(0, places, key)
        self.values[places] = value
        self.length.add_(tokens.shape[0])
        mask = torch.arange(16) <= places[:, None]
        return F.scaled_dot_product_attention(query[None], self.keys[None], self.values[None], mask)

    net = module(
        forward,
        embed=nn.Embedding(9, 4),
        project=nn.Linear(4, 12),
        keys=torch.zeros(16, 4),
        values=torch.zeros(16, 4),
        length=torch.tensor(0),
    )
    return net, [(randint(9, (n,)),) for n in (3, 1, 1, 4)], [{0: Dim("count", max=16)}]


def kernels_late_error():
    def forward(self, places):
        return self.counts.add_(1)[places]

    return module(forward, counts=torch.zeros(3)), [(randint(3, (2,)),) for _ in range(2)], None


def kernels_filter():
    """It keeps the end of each block in a buffer, and a running sum in an input."""

    def forward(self, samples, total):
        joined = torch.cat([self.tail, samples], 1)
        self.tail.copy_(joined[:, -2:])
        out = self.conv(joined)
        total += out.sum(1)
        return out

    net = module(forward, conv=nn.Conv1d(2, 3, 3), tail=torch.zeros(2, 2))
    return net, [(randn(2, n), randn(3)) for n in SIZES], [{1: free}, None]


def kernels_region():
    """Its region without gradients writes temporaries and a buffer, and only reads weights."""

    def forward(self, x):
        with torch.no_grad():
            y = self.conv(x).relu_()
            last = self.last[1:]
            last.add_(y[0, :2])
        return y * last.mul_(2).sum()

    net = module(forward, conv=nn.Conv1d(2, 3, 3), last=torch.zeros(3))
    return net, [(randn(2, n + 3),) for n in SIZES], [{1: free}]


def kernels_table():
    """A constant that follows from the weights alone, and a large one for each length."""

    def forward(self, x):
        count = x.shape[0]
        return F.linear(x, self.table * 2).sum(1) + (torch.ones(count, 16384).cumsum(0) * x).sum(1)

    return module(forward, table=randn(64, 1)), [(randn(n, 1),) for n in (3, 5)], [{0: free}]


def kernels_recurrent():
    def forward(self, x, h):
        out, (last_h, last_c) = self.lstm(x)
        states = (
            self.gru(out, h),
            self.tanh(x.transpose(0, 1))[1],
            self.relu(x)[0],
            self.lstm(x[:, 0]),
        )
        cells = self.lstm_cell(x[0]), self.gru_cell(x[1], h[0]), self.rnn_cell(x[2])
        return out, last_h, last_c, states, cells

    net = module(
        forward,
        lstm=nn.LSTM(5, 4, 2, bidirectional=True),
        gru=nn.GRU(8, 6, bias=False),
        tanh=nn.RNN(5, 3, 2, batch_first=True),
        relu=nn.RNN(5, 2, nonlinearity="relu", bidirectional=True),
        lstm_cell=nn.LSTMCell(5, 3),
        gru_cell=nn.GRUCell(5, 6, bias=False),
        rnn_cell=nn.RNNCell(5, 2),
    )
    return net, [(randn(3, n, 5), randn(1, n, 6)) for n in SIZES], [{1: free}, {1: free}]


def kernels_stream():
    """An LSTM that carries its state from call to call."""

    def forward(self, x):
        out, (h, c) = self.lstm(x, (self.h, self.c))
        self.h.copy_(h)
        self.c.copy_(c)
        return out

    net = module(forward, lstm=nn.LSTM(3, 4, 2), h=torch.zeros(2, 1, 4), c=torch.zeros(2, 1, 4))
    return net, [(randn(2, 1, 3),) for _ in range(3)], None


def kernels_einsum():
    def forward(self, x, y):
        scores = torch.einsum("bid, bjd -> bij", x, y)
        weighted = torch.einsum("...d,hdk->h...k", x, self.w), torch.einsum("bad,hdK", y, self.w)
        return torch.einsum("bij,bjd->dbi", scores, y), weighted, torch.einsum("bid,bid", x, x)

    calls = [(randn(2, n, 4), randn(2, 3, 4)) for n in SIZES]
    return module(forward, w=randn(2, 4, 5)), calls, [{1: free}, None]


def fallbacks_sequences():
    """An LSTM with a projection has a shape rule, and no kernel."""

    def forward(self, x):
        sums = torch.einsum("ibi->b", x), torch.einsum("a...c,c...a,ca->...", x, x, x[:, 0])
        return self.lstm(x), sums, torch.einsum("abc,abd->bcd", x[:1], x)

    net = module(forward, lstm=nn.LSTM(3, 5, 2, proj_size=2, bidirectional=True))
    return net, [(randn(3, n, 3),) for n in SIZES], [{1: free}]


def einsum_view():
    """The write goes through to the input."""

    def forward(self, x):
        return torch.einsum("ij->ji", x).add_(1) + x.t()

    return module(forward), [(randn(2, 3),) for _ in range(3)], None


def kernels_constants():
    """Positions, masks and filled tensors, which follow from the length alone."""

    def forward(self, x):
        n = x.shape[0]
        at = torch.arange(n)
        ranges = torch.arange(-3, 2 * n, 3), torch.arange(n, 0, -1), torch.arange(0.5, n), at[n:]
        sized = (
            torch.zeros(n, 2),
            torch.full((n,), 7),
            torch.full((2, n), True),
            torch.ones(n).int(),
        )
        alike = x.new_ones(n, dtype=torch.int8), torch.full_like(at, 2.9), at.new_full((n,), -4)
        wide = torch.ones_like(x, dtype=torch.float64), x.new_zeros(1, n), torch.zeros_like(x.t())
        near = (at[:, None] >= at) & (at[:, None] - at < 3)
        mask = torch.zeros(n, n).masked_fill(~near, -1e9)[None].expand(2, n, n)
        moved = near.t().reshape(-1), torch.cat([at, at % 2]), near.cumsum(1), at.type_as(x)
        rows = self.table[:n], self.table[at // 2], F.embedding(at, self.table)
        buckets = ((at + 1).float().log() / torch.tensor(2.0).log()).long()
        return ranges, sized, alike, wide, mask + x[:, 0], moved, rows, buckets

    net = module(forward, table=randn(400, 2))
    return net, [(randn(n, 3),) for n in SIZES], [{0: Dim("length", min=2, max=400)}]


def fallbacks():
    def forward(self, x):
        turned = x.t()
        sums = turned.logcumsumexp(0), x.logcumsumexp(0)
        return turned.i0().view(3, -1), sums, turned.tanh().erfinv(), x.clone().i0_()

    return module(forward), [(randn(n, 3),) for n in SIZES], [{0: free}]


# Each takes the module and two tensors of shape [n, 6], and returns another or writes to one.
STEPS = [
    lambda m, a, b: a + b,
    lambda m, a, b: (a * b).tanh(),
    lambda m, a, b: a.t().contiguous().t(),
    lambda m, a, b: a.view(-1, 2, 3).transpose(1, 2).reshape(-1, 6),
    lambda m, a, b: a.reshape(-1, 3, 2).flatten(1),
    lambda m, a, b: a[:1].expand_as(b) - b,
    lambda m, a, b: torch.cat([a[:, 2:], b[:, :2]], 1),
    lambda m, a, b: m.linear(a),
    lambda m, a, b: m.linear(a).relu_(),
    lambda m, a, b: m.norm(a + m.memory),
    lambda m, a, b: (a @ b.t()).softmax(1) @ b,
    lambda m, a, b: torch.where(a > 0.1, a, b),
    lambda m, a, b: a[torch.arange(a.shape[0]).flip(0)],
    lambda m, a, b: a.clone(),
    lambda m, a, b: a.to(torch.float32),
    lambda m, a, b: torch.zeros_like(a),
    lambda m, a, b: torch.ones(a.shape[0], 6).triu(),
    lambda m, a, b: a.mul_(0.5),
    lambda m, a, b: a.add_(b.sigmoid()),
    lambda m, a, b: (a[:, 1::2].sub_(1), a)[1],
    lambda m, a, b: (a[1].copy_(b[0] * 2), a)[1],
    lambda m, a, b: (a[-1, :3].fill_(2), a)[1],
    lambda m, a, b: a.masked_fill_(b < -0.3, 1.5),
    lambda m, a, b: (m.memory.mul_(0.5).add_(a.mean(0)), b)[1],
    lambda m, a, b: (m.memory[2:4].copy_(a[0, :2]), a * m.memory)[1],
]


def random_program(seed):
    chance = random.Random(seed)
    chain = [(chance.choice(STEPS), chance.random(), chance.random()) for _ in range(14)]

    def forward(self, x, y):
        made = [x + 0, y]
        for step, first, second in chain:
            made.append(
                step(self, made[int(first**0.5 * len(made))], made[int(second * len(made))])
            )
        return made[::3], made[-1], self.memory + 0

    net = module(forward, linear=nn.Linear(6, 6), norm=nn.LayerNorm(6), memory=randn(6))
    return net, [(randn(n, 6), randn(n, 6)) for n in (4, 7, 2, 4)], [{0: free}, {0: free}]


def main(folder):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for name, make in globals().items():
        if name.startswith(("kernels_", "fallbacks", "einsum_")):
            write(
                folder,
                name,
                make,
                decomposes=make in (kernels_cache, kernels_filter, kernels_constants),
            )
    for seed in range(RANDOM_PROGRAMS):
        write(folder, f"random_{seed}", lambda: random_program(seed), seed % 8 == 0)  # noqa: B023


if __name__ == "__main__":
    main(Path(sys.argv[1]))
