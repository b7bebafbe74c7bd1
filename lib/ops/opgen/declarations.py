"""Reads what the public headers declare. They are the one source of the library's interface.

This is no C parser. It knows the few forms that torchc's headers use, and refuses any other.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from .c_types import declare

_DOC = r"/\*\*(?!<)((?:(?!\*/).)*)\*/\s*"
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_FUNCTION = re.compile(_DOC + r"TCH_API\s([^(]*?)(tch_\w+)\(([^;]*)\);", re.DOTALL)
_CALLBACK = re.compile(_DOC + r"typedef ([\w *]+)\(\*(tch_\w+)\)\(([^;]*)\);", re.DOTALL)
_COMPOUND = re.compile(r"typedef (enum|struct) \{(.*?)\} (tch_\w+);", re.DOTALL)
_HANDLE = re.compile(r"typedef struct \w+ (tch_\w+);")
_CONSTANT = re.compile(r"^#define (TCH_\w+) (\d+)$", re.MULTILINE)
_GROUP = re.compile(r"@defgroup (\w+) ([^\n]*)(.*?)(?:@\{|\*/)", re.DOTALL)
_GROUP_START = re.compile(r"@(?:def|addto)group (\w+)")
_INGROUP = re.compile(r"\s*@ingroup (\w+)")
_TYPE = re.compile(_DOC + r"typedef (?:enum|struct) (?:\{(.*?)\}|\w+) (tch_\w+);", re.DOTALL)
_MACRO = re.compile(_DOC + r"#define (TCH_\w*[A-Z\d])\b(\([^)]*\))?", re.DOTALL)
_MEMBER = re.compile(r"(\w+)(?:\[\d+\]| = -?\d+)?[;,]?\s*/\*\*<(.*?)\*/", re.DOTALL)
_LITE = " @lite"
_VARIABLE = re.compile(r"(.*?)(\w+)(?:\[(\d+)\])?")


@dataclass(frozen=True)
class Variable:
    """A parameter, or a member of a struct."""

    name: str
    type: str
    length: int | None = None  # of an array

    @property
    def declaration(self) -> str:
        return declare(self.type, self.name) + (f"[{self.length}]" if self.length else "")


@dataclass(frozen=True)
class Function:
    name: str
    returns: str
    params: list[Variable]
    since: str | None
    group: str | None
    doc: str
    lite: bool | None = None  # True if libtorchc-lite has it too


@dataclass(frozen=True)
class Description:
    """What the headers say of a type or a macro."""

    name: str
    params: str | None  # of a macro, with their brackets
    group: str | None
    doc: str
    members: dict[str, str] | None  # of a struct or an enum


@dataclass(frozen=True)
class Group:
    """A module, or a topic of operators."""

    title: str
    parent: str | None
    doc: str


@dataclass
class Interface:
    handles: list[str] = field(default_factory=list)
    constants: dict[str, int] = field(default_factory=dict)
    enums: dict[str, dict[str, int]] = field(default_factory=dict)
    structs: dict[str, list[Variable]] = field(default_factory=dict)
    callbacks: list[Function] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    groups: dict[str, Group] = field(default_factory=dict)
    descriptions: list[Description] = field(default_factory=list)


def _variables(text: str, separator: str) -> list[Variable]:
    variables = []
    for item in (" ".join(part.split()) for part in text.split(separator)):
        match = _VARIABLE.fullmatch(item)
        if item not in ("", "void"):
            if match is None or not match[1]:
                raise ValueError(f"cannot read the declaration {item!r}")
            variables.append(Variable(match[2], match[1].strip(), int(match[3] or 0) or None))
    return variables


def _text(comment: str) -> str:
    return _INGROUP.sub("", re.sub(r"^ +\* ?", "", comment, flags=re.MULTILINE)).strip()


def _group_of(comment: str, around: str | None) -> str | None:
    moved = _INGROUP.search(comment)
    return moved[1] if moved else around


def _function(around: str | None, comment: str, returns: str, name: str, params: str) -> Function:
    match = re.search(r"@since ([\d.]+)", comment)
    since, group = match[1] if match else None, _group_of(comment, around)
    doc, lite = _text(comment.replace(_LITE, "")), _LITE in comment or None
    return Function(name, returns.strip(), _variables(params, ","), since, group, doc, lite)


def _descriptions(around: str | None, text: str) -> Iterator[Description]:
    for comment, body, name in _TYPE.findall(text):
        members = {member: " ".join(_text(doc).split()) for member, doc in _MEMBER.findall(body)}
        yield Description(name, None, _group_of(comment, around), _text(comment), members or None)
    for comment, name, params in _MACRO.findall(text):
        yield Description(name, params or None, _group_of(comment, around), _text(comment), None)


def _enumerators(body: str) -> dict[str, int]:
    pairs = (item.partition("=") for item in body.split(",") if item.strip())
    return {name.strip(): int(value) for name, _, value in pairs}


def _read_comments(interface: Interface, header: str) -> None:
    for name, title, doc in _GROUP.findall(header):
        interface.groups[name] = Group(title, _group_of(doc, None), _text(doc))

    parts = _GROUP_START.split(header)
    functions = []
    for group, text in zip([None, *parts[1::2]], parts[::2]):
        interface.descriptions += _descriptions(group, text)
        interface.callbacks += [_function(group, *found) for found in _CALLBACK.findall(text)]
        functions += [_function(group, *found) for found in _FUNCTION.findall(text)]

    dated = {function.name for function in functions if function.since is not None}
    for name in re.findall(r"^TCH_API\b[^(]*?(\w+)\(", header, re.MULTILINE):
        if name not in dated:
            raise ValueError(f"{name} needs a doc comment with @since")
    interface.functions += functions


def read(headers: Iterable[str]) -> Interface:
    interface = Interface()
    types = []
    for header in headers:
        _read_comments(interface, header)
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
