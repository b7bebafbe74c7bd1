"""Writes the interface down for the linker and for binding generators."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from .declarations import Function, Interface
from .table import Row

API_FORMAT = 1
FIRST_LITE_RELEASE = "0.2"


def _release_order(release: str) -> list[int]:
    return [int(part) for part in release.split(".")]


def version_script(functions: Iterable[Function], prefix: str = "TORCHC") -> str:
    """One node for each release, each inheriting from the one before."""
    releases: dict[str, list[str]] = {}
    for function in functions:
        releases.setdefault(str(function.since), []).append(function.name)
    nodes, previous = [], ""
    for release in sorted(releases, key=_release_order):
        names = "".join(f"    {name};\n" for name in sorted(releases[release]))
        ending = f"}} {previous};" if previous else "local:\n    *;\n};"
        previous = f"{prefix}_{release}"
        nodes.append(f"{previous} {{\nglobal:\n{names}{ending}\n")
    return "\n".join(nodes)


def lite_version_script(interface: Interface) -> str:
    """Nodes of its own keep its symbols apart from libtorchc's in a process that has both."""
    functions = (
        replace(function, since=max(str(function.since), FIRST_LITE_RELEASE, key=_release_order))
        for function in interface.functions
        if function.lite
    )
    return version_script(functions, "TORCHC_LITE")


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
