"""Exports a network for each kernel of training, with what one backward pass gives in PyTorch,
and one to take low-rank adapters.

Usage: training.py FOLDER
"""

import sys
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as F


class Images(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(2, 5, 3, padding=1),
            nn.BatchNorm2d(5),
            nn.MaxPool2d(2),
            nn.Conv2d(5, 3, 1),
            nn.Flatten(),
            nn.Linear(3 * 4 * 6, 7),
        )

    def forward(self, x, classes):
        return F.cross_entropy(self.layers(x), classes)


class Sequences(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 6, num_layers=2, batch_first=True, bidirectional=True)
        self.project = nn.Linear(12, 3 * 2 * 5)

    def forward(self, x):
        steps, (_, c) = self.lstm(x)
        q, k, v = self.project(steps).unflatten(2, (3, 2, 5)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return mixed.transpose(1, 2).flatten(2).sin().sum() + c.sum()


class Transposed(nn.Module):
    """A linear layer whose weight is [in, out], as in GPT-2."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inputs, outputs) / inputs)
        self.bias = nn.Parameter(torch.randn(outputs))

    def forward(self, x):
        return torch.addmm(self.bias, x, self.weight)


class Words(nn.Module):
    """Linear layers of each kind that an adapter meets: plain, used twice, and tied."""

    def __init__(self):
        super().__init__()
        self.embed, self.drop = nn.Embedding(9, 6), nn.Dropout(0.25)
        self.up, self.down, self.twice = nn.Linear(6, 10), Transposed(10, 6), nn.Linear(6, 6)
        self.head, self.last = nn.Linear(6, 9), nn.Linear(9, 2)
        self.head.weight = self.embed.weight

    def forward(self, words):
        x = self.down(self.up(self.drop(self.embed(words))).tanh())
        return self.last(self.head(self.twice(self.twice(x).tanh())))


def write_words(folder):
    sizes = [{0: torch.export.Dim("count")}]
    program = torch.export.export(Words(), (torch.arange(5),), dynamic_shapes=sizes)
    torch.export.save(program, folder / "words.pt2")
    torch.export.save(program.run_decompositions(), folder / "words-decomposed.pt2")


def write(folder, name, net, *inputs):
    torch.export.save(torch.export.export(net, inputs), folder / f"{name}.pt2")
    loss = net(*inputs)
    loss.backward()
    grads = {key: value.grad for key, value in net.named_parameters()}
    facts = {"inputs": inputs, "loss": loss.detach(), "grads": grads}
    torch.save(facts | {"state": dict(net.state_dict())}, folder / f"{name}.pt")


if __name__ == "__main__":
    torch.manual_seed(0)
    target = Path(sys.argv[1])
    write(target, "images", Images(), torch.randn(6, 2, 8, 12), torch.randint(7, [6]))
    write(target, "sequences", Sequences(), torch.randn(4, 11, 3))
    write_words(target)
