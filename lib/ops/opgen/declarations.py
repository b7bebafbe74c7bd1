"""Reads what the public headers declare. They are the one source of the library's interface.

This is no C parser. It knows the few forms that torchc's headers use, and refuses any other.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

_DOC = r"/\*\*(?!<)((?:(?!\*/).)*)\*/\s*"
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_FUNCTION = re.compile(_DOC + r"TCH_API\s([^(]*?)(tch_\w+)\(([^;]*)\);", re.DOTALL)
_CALLBACK = re.compile(_DOC + r"typedef ([\w *]+)\(\*(tch_\w+)\)\(([^;]*)\);", re.DOTALL)
_COMPOUND = re.compile(r"typedef (enum|struct) \{(.*?)\} (tch_\w+);", re.DOTALL)
_HANDLE = re.compile(r"typedef struct \w+ (tch_\w+);")
_CONSTANT = re.compile(r"^#define (TCH_\w+) (\d+)$", re.MULTILINE)
_VARIABLE = re.compile(r"(.*?)(\w+)(?:\[(\d+)\])?")


@dataclass(frozen=True)
class Variable:
    """A parameter, or a member of a struct."""

    name: str
    type: str
    length: int | None = None  # of an array


@dataclass(frozen=True)
class Function:
    name: str
    returns: str
    params: list[Variable]
    since: str | None
    doc: str


@dataclass
class Interface:
    handles: list[str] = field(default_factory=list)
    constants: dict[str, int] = field(default_factory=dict)
    enums: dict[str, dict[str, int]] = field(default_factory=dict)
    structs: dict[str, list[Variable]] = field(default_factory=dict)
    callbacks: list[Function] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)


def _variables(text: str, separator: str) -> list[Variable]:
    variables = []
    for item in (" ".join(part.split()) for part in text.split(separator)):
        match = _VARIABLE.fullmatch(item)
        if item not in ("", "void"):
            if match is None or not match[1]:
                raise ValueError(f"cannot read the declaration {item!r}")
            variables.append(Variable(match[2], match[1].strip(), int(match[3] or 0) or None))
    return variables


def _function(comment: str, returns: str, name: str, params: str) -> Function:
    doc = re.sub(r"^ \* ?", "", comment, flags=re.MULTILINE).strip()
    since = re.search(r"@since ([\d.]+)", doc)
    return Function(
        name, returns.strip(), _variables(params, ","), since[1] if since else None, doc
    )


def _enumerators(body: str) -> dict[str, int]:
    pairs = (item.partition("=") for item in body.split(",") if item.strip())
    return {name.strip(): int(value) for name, _, value in pairs}


def read(headers: Iterable[str]) -> Interface:
    interface = Interface()
    types = []
    for header in headers:
        functions = [_function(*groups) for groups in _FUNCTION.findall(header)]
        declared = len(re.findall(r"^TCH_API\b", header, re.MULTILINE))
        if declared != sum(function.since is not None for function in functions):
            raise ValueError("each TCH_API function needs a doc comment with @since")
        interface.functions += functions
        interface.callbacks += [_function(*groups) for groups in _CALLBACK.findall(header)]
        code = _COMMENT.sub("", header)
        interface.handles += _HANDLE.findall(code)
        interface.constants.update((name, int(value)) for name, value in _CONSTANT.findall(code))
        for keyword, body, name in _COMPOUND.findall(code):
            types.append(name)
            if keyword == "enum":
                interface.enums[name] = _enumerators(body)
            else:
                interface.structs[name] = _variables(body, ";")

    callables = [function.name for function in interface.functions + interface.callbacks]
    counts = Counter(types + interface.handles + callables)
    clashes = sorted(name for name, count in counts.items() if count > 1)
    if clashes:
        raise ValueError(f"these names are declared twice: {', '.join(clashes)}")
    return interface
