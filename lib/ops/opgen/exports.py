"""Writes the interface down for the linker and for binding generators."""

from __future__ import annotations

import json
from dataclasses import asdict

from .declarations import Interface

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


def api_json(interface: Interface) -> str:
    def without_absent(pairs: list[tuple[str, object]]) -> dict[str, object]:
        return {key: value for key, value in pairs if value is not None}

    described = asdict(interface, dict_factory=without_absent)
    return json.dumps({"format": API_FORMAT, **described}, indent=1) + "\n"
