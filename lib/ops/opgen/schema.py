"""Parses libtorch's operator schemas."""

from __future__ import annotations

import re
from dataclasses import dataclass

_SCHEMA = re.compile(r"aten::(\w+)(?:\.(\w+))?\((.*?)\) -> (\(.*\)|[A-Za-z].*)")
_ITEM = re.compile(r"(\w+)(?:\(([^)]*)\))?(\??\[\d*\])?(\?)?(?: (\w+))?(?:=(.*))?")
_COMMA_OUTSIDE_BRACKETS = re.compile(r", (?![^\[]*\])")


@dataclass(frozen=True)
class Param:
    """A parameter or a result."""

    name: str
    base: str  # such as "Tensor"; SymInt is "int"
    is_list: bool
    optional: bool
    written: bool
    keyword_only: bool
    default: str | None

    @property
    def is_out(self) -> bool:
        return self.written and self.keyword_only

    @property
    def shape(self) -> str:
        """The type without its length and its marks, such as "int[]"."""
        return self.base + ("[]" if self.is_list else "")


@dataclass(frozen=True)
class Schema:
    text: str
    name: str
    overload: str
    params: tuple[Param, ...]
    results: tuple[Param, ...]

    @property
    def key(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    @property
    def inputs(self) -> tuple[Param, ...]:
        return tuple(param for param in self.params if not param.is_out)

    @property
    def is_out(self) -> bool:
        return len(self.inputs) != len(self.params)

    @property
    def is_in_place(self) -> bool:
        return self.name.endswith("_")

    @property
    def is_public(self) -> bool:
        return not self.name.startswith("_") and "backward" not in self.name


def _parse_items(text: str) -> tuple[Param, ...]:
    items = []
    keyword_only = False
    for item in filter(None, _COMMA_OUTSIDE_BRACKETS.split(text)):
        if item == "*":
            keyword_only = True
            continue
        match = _ITEM.fullmatch(item)
        if match is None:
            raise ValueError(f"cannot parse {item!r}")
        base, alias, brackets, optional, name, default = match.groups()
        items.append(
            Param(
                name=name or "",
                base={"SymInt": "int", "SymBool": "bool"}.get(base, base),
                is_list=brackets is not None,
                optional=optional is not None,
                written="!" in (alias or ""),
                keyword_only=keyword_only,
                default=default,
            )
        )
    return tuple(items)


def parse(text: str) -> Schema:
    match = _SCHEMA.fullmatch(text)
    if match is None:
        raise ValueError(f"cannot parse {text!r}")
    name, overload, params, results = match.groups()
    if results.startswith("("):
        results = results[1:-1]
    return Schema(text, name, overload or "", _parse_items(params), _parse_items(results))
