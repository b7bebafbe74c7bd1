"""Appends a PyTorch's new public overloads to the table. Run it with that PyTorch's Python."""

from __future__ import annotations

import argparse
import functools
import importlib
import json
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from . import naming, table, topics
from .schema import Schema, parse
from .table import Row

# Operators that PyTorch documents under another name, in torch.nn.
_DOCUMENTED_AS = {
    r"(dropout|gelu|hardsigmoid|hardswish|mish|relu6|silu)_": r"functional.\1",
    r"(cross_entropy)_loss": r"functional.\1",
    r"(nll_loss)(2d|_nd)": r"functional.\1",
    r"(affine_grid)_generator": r"functional.\1",
    r"(grid_sample)r(_\dd)?": r"functional.\1",
    r"constant_pad_nd|(reflection|replication)_pad\dd": "functional.pad",
    r"upsample_\w+\dd": "functional.interpolate",
    r"log_sigmoid": "functional.logsigmoid",
    r"col2im": "functional.fold",
    r"im2col": "functional.unfold",
    r"pad_sequence": "utils.rnn.pad_sequence",
    r"gru": "GRU",
    r"gru_cell": "GRUCell",
    r"lstm": "LSTM",
    r"lstm_cell": "LSTMCell",
    r"rnn_(relu|tanh)": "RNN",
    r"rnn_(relu|tanh)_cell": "RNNCell",
}


def public_schemas(declarations: str) -> list[Schema]:
    comments = (line.partition("; // ")[2] for line in declarations.splitlines())
    texts = (json.loads(comment)["schema"] for comment in comments if comment)
    return [schema for schema in map(parse, texts) if schema.is_public]


def python_name(torch: ModuleType, schema: Schema) -> str:
    for pattern, name in _DOCUMENTED_AS.items():
        if match := re.fullmatch(pattern, schema.name):
            return f"torch.nn.{match.expand(name)}"
    module, _, rest = schema.name.partition("_")
    candidates = [f"{module}.{rest}"] if module in ("fft", "linalg", "special") else []
    # torch.conv2d is the very same function, but only the longer name has a page.
    if getattr(torch.nn.functional, schema.name, None) is getattr(torch, schema.name, module):
        candidates.append(f"nn.functional.{schema.name}")
    candidates += [f"{owner}{schema.name}" for owner in ("", "nn.functional.", "Tensor.")]
    for candidate in candidates:
        try:
            found = functools.reduce(getattr, candidate.split("."), torch)
        except AttributeError:
            continue
        if found.__doc__ and not isinstance(found, ModuleType):
            return f"torch.{candidate}"
    return f"torch.ops.aten.{schema.name}"


def revisions(rows: Sequence[Row], schemas: Sequence[Schema], since: str) -> list[Row]:
    """A `_with2` row, and so on, for each overload that has gained parameters."""
    added = []
    for schema in schemas:
        earlier = [row for row in rows if row.schema.key == schema.key]
        if earlier and len(schema.params) > len(earlier[-1].schema.params):
            name = table.add_suffix(earlier[0].name, f"with{len(earlier) + 1}")
            added.append(replace(earlier[0], name=name, since=since, schema=schema))
    return added


def new_names(
    rows: Sequence[Row], schemas: Sequence[Schema], renames: Mapping[str, str]
) -> list[tuple[str, Schema]]:
    fixed = {row.schema.key: row.name for row in rows if not row.is_revision}
    names = naming.propose(schemas, {**renames, **fixed})
    return [(names[schema.key], schema) for schema in schemas if schema.key not in fixed]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--since", required=True, help="the torchc release that adds the rows")
    parser.add_argument("header", type=Path, help="its ATen/RegistrationDeclarations.h")
    parser.add_argument("renames", nargs="*", metavar="OPERATOR.OVERLOAD=NAME")
    options = parser.parse_args()

    torch = importlib.import_module("torch")
    schemas = public_schemas(options.header.read_text(encoding="utf-8"))
    rows = table.read()
    renames = dict(rename.split("=") for rename in options.renames)
    added = revisions(rows, schemas, options.since) + [
        Row(name, options.since, topics.propose(schema.name), python_name(torch, schema), schema)
        for name, schema in new_names(rows, schemas, renames)
    ]
    table.append(added)
    print(f"Added {len(added)} rows. Review their names, and then run make.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
