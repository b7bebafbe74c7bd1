"""Reads and appends to operators.tsv, which fixes each typed function's name and signature."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .schema import Param, Schema, parse

PATH = Path(__file__).parent.parent / "operators.tsv"

_REVISION = re.compile(r"_with\d+_?$")


@dataclass(frozen=True)
class Row:
    name: str  # without "tch_"
    since: str  # the torchc release that added it
    topic: str
    python: str  # where PyTorch documents it
    schema: Schema

    @property
    def is_revision(self) -> bool:
        """Whether it only adds the arguments that an earlier row's schema has gained."""
        return _REVISION.search(self.name) is not None

    def functions(self) -> list[Function]:
        params = self.schema.params
        required = tuple(param for param in params if param.default is None)
        if self.is_revision or required == params:
            return [Function(f"tch_{self.name}", self, params)]
        return [
            Function(f"tch_{self.name}", self, required),
            Function(f"tch_{add_suffix(self.name, 'with')}", self, params),
        ]


@dataclass(frozen=True)
class Function:
    name: str
    row: Row
    params: tuple[Param, ...]


def add_suffix(name: str, suffix: str) -> str:
    """An in-place form's underscore stays at the end."""
    if not suffix:
        return name
    return f"{name[:-1]}_{suffix}_" if name.endswith("_") else f"{name}_{suffix}"


def read(path: Path = PATH) -> list[Row]:
    rows = []
    for line in path.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            name, since, topic, python, schema = line.split("\t")
            rows.append(Row(name, since, topic, python, parse(schema)))
    return rows


def append(rows: Iterable[Row], path: Path = PATH) -> None:
    with path.open("a", encoding="utf-8") as file:
        for row in rows:
            print(row.name, row.since, row.topic, row.python, row.schema.text, sep="\t", file=file)
