"""Writes the interface down for the linker and for binding generators."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from .declarations import Interface
from .table import Row

API_FORMAT = 1


def version_script(interface: Interface) -> str:
    """One node for each release, each inheriting from the one before."""
    releases: dict[str, list[str]] = {}
    for function in interface.functions:
        releases.setdefault(str(function.since), []).append(function.name)
    nodes, previous = [], ""
    for release in sorted(releases, key=lambda text: [int(part) for part in text.split(".")]):
        names = "".join(f"    {name};\n" for name in sorted(releases[release]))
        ending = f"}} {previous};" if previous else "local:\n    *;\n};"
        previous = f"TORCHC_{release}"
        nodes.append(f"{previous} {{\nglobal:\n{names}{ending}\n")
    return "\n".join(nodes)


def _add_schemas(functions: Sequence[dict[str, Any]], rows: Sequence[Row]) -> None:
    """What a binding needs to offer an operator with PyTorch's names and defaults."""
    operators = {function.name: function for row in rows for function in row.functions()}
    for described in functions:
        if operator := operators.get(described["name"]):
            described.update(python=operator.row.python, schema=operator.row.schema.text)
            for param, source in zip(described["params"][1:], operator.params):
                if source.optional:
                    param["optional"] = True
                if source.default is not None:
                    param["default"] = source.default


def api_json(interface: Interface, rows: Sequence[Row]) -> str:
    def without_absent(pairs: list[tuple[str, object]]) -> dict[str, Any]:
        return {key: value for key, value in pairs if value is not None}

    described = asdict(interface, dict_factory=without_absent)
    _add_schemas(described["functions"], rows)
    return json.dumps({"format": API_FORMAT, **described}, indent=1) + "\n"


def frozen_facts(interface: Interface) -> str:
    """Lines that every later release must keep, for `make abi-check`.

    libabigail sees neither macros nor the enums that no prototype names. And once told to let a
    struct grow, it overlooks other changes to that struct.
    """
    lines: list[str] = []
    for constants in (interface.constants, *interface.enums.values()):
        lines += (f"{name} = {value}" for name, value in constants.items())
    for name, members in interface.structs.items():
        lines += (f"{name}, member {n}: {m.declaration}" for n, m in enumerate(members, 1))
    return "".join(f"{line}\n" for line in sorted(lines))
