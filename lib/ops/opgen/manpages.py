"""Writes section 3 of the manual: a page for each module, function and family of operators."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from . import roff
from .c_types import declare
from .declarations import Description, Function, Interface
from .table import Row

_WIDTH = 71  # what man's indent leaves of 80 columns


@dataclass(frozen=True)
class Library:
    """What a program includes, and what it asks pkg-config for."""

    header: str
    package: str

    def synopsis(self, declarations: str = "") -> str:
        command = roff.bold(f"pkg-config --cflags --libs {self.package}")
        include = f".B #include <torchc/{self.header}>\n"
        return f".nf\n{include}{declarations}.fi\n.PP\nCompile and link with {command}.\n"


@dataclass(frozen=True)
class _Comment:
    """A function's doc comment, taken apart."""

    text: str
    params: list[tuple[str, str]]
    returns: str

    @staticmethod
    def of(function: Function) -> _Comment:
        text, *tagged = re.split(r"^@(param|return|since)\b", function.doc, flags=re.MULTILINE)
        params, returns = [], ""
        for tag, rest in zip(tagged[::2], tagged[1::2]):
            if tag == "param":
                name, _, meaning = rest.strip().partition(" ")
                params.append((name, meaning))
            elif tag == "return":
                returns = rest.strip()
        return _Comment(text, params, returns)

    def description(self) -> str:
        items = (roff.item(rf"\fI{name}\fR", meaning) for name, meaning in self.params)
        return roff.paragraphs(self.text) + "".join(items)


def _summary(doc: str) -> str:
    sentence = re.split(r"\.(?:\s|$)", doc, maxsplit=1)[0]
    return sentence[:1].lower() + sentence[1:]


def _prototype(function: Function, declarator: str) -> str:
    # Lines break between parameters only, so a tilde stands for each other space until then.
    params = [param.declaration.replace(" ", "~") for param in function.params]
    start = declare(function.returns, declarator).replace(" ", "~")
    text = f"{start}({', '.join(params) or 'void'});"
    lines = textwrap.wrap(text, _WIDTH, subsequent_indent=" " * 8, break_long_words=False)
    return "\n".join(lines).replace("~", " ")


def _synopsis(function: Function) -> str:
    lines = _prototype(function, function.name).splitlines()
    italic = (re.sub(r"(?<=[ *])(\w+)(?=,|\);)", r"\\fI\1\\fB", line) for line in lines)
    return ".PP\n" + "".join(f"\\fB{line}\\fR\n" for line in italic)


def _described(entry: Description, interface: Interface) -> str:
    declared = {member.name: member.declaration for member in interface.structs.get(entry.name, [])}
    members = (
        roff.item(roff.bold(declared.get(name, name)), doc)
        for name, doc in (entry.members or {}).items()
    )
    heading = roff.escape(entry.name + (entry.params or ""))
    return roff.subsection(heading, roff.paragraphs(entry.doc) + "".join(members))


def _page(names: Sequence[str], summary: str, sections: dict[str, str], see: Sequence[str]) -> str:
    references = "".join(f".BR {name} (3),\n" for name in see)
    return "".join(
        [
            '.\\" Generated from the public headers. Do not edit.\n',
            f'.TH {names[0]} 3 "" torchc "torchc Manual"\n.nh\n.ad l\n',
            roff.section("NAME", f"{', '.join(names)} \\- {roff.plain(summary)}\n"),
            *(roff.section(title, body) for title, body in sections.items()),
            roff.section("SEE ALSO", f"{references}.BR torchc (7)\n"),
        ]
    )


def _function_page(family: Sequence[Function], interface: Interface, library: Library) -> str:
    first = family[0]
    sections = {"SYNOPSIS": library.synopsis("".join(map(_synopsis, family)))}
    comments = [_Comment.of(function) for function in family]
    if len(family) == 1:
        sections["DESCRIPTION"] = comments[0].description()
        sections["RETURN VALUE"] = roff.paragraphs(comments[0].returns)
    else:
        sections["DESCRIPTION"] = "".join(
            roff.subsection(
                f"{function.name}()", comment.description() + roff.item("Returns", comment.returns)
            )
            for function, comment in zip(family, comments)
        )
    used = re.findall(r"tch_\w+_options\b", " ".join(param.type for param in first.params))
    sections["OPTIONS"] = "".join(
        _described(entry, interface) for entry in interface.descriptions if entry.name in used
    )
    sections["NOTES"] = "It is also in libtorchc-lite.\n" if first.lite else ""
    sections["HISTORY"] = f"Added in torchc {first.since}.\n"
    names = [function.name for function in family]
    mentioned = set(re.findall(r"(tch_\w+)\(\)", first.doc)) - set(names)
    return _page(
        names, _summary(first.doc), sections, [*sorted(mentioned), f"torchc_{first.group}"]
    )


def _group_page(
    group: str, interface: Interface, leaders: Sequence[Function], library: Library
) -> str:
    entries = {e.name: _described(e, interface) for e in interface.descriptions if e.group == group}
    callbacks = (
        roff.subsection(
            callback.name,
            roff.example("typedef " + _prototype(callback, f"(*{callback.name})"))
            + _Comment.of(callback).description()
            + roff.paragraphs(_Comment.of(callback).returns),
        )
        for callback in interface.callbacks
        if callback.group == group
    )
    functions = (
        roff.item(f"{roff.bold(function.name)}(3)", _summary(function.doc))
        for function in leaders
        if function.group == group
    )
    sections = {
        "SYNOPSIS": library.synopsis(),
        "DESCRIPTION": roff.paragraphs(interface.groups[group].doc),
        "TYPES": "".join(text for name, text in entries.items() if name.startswith("tch_")),
        "CALLBACKS": "".join(callbacks),
        "MACROS": "".join(text for name, text in entries.items() if name.startswith("TCH_")),
        "FUNCTIONS": "".join(functions),
    }
    inner = [f"torchc_{name}" for name, each in interface.groups.items() if each.parent == group]
    return _page([f"torchc_{group}"], interface.groups[group].title, sections, inner)


def pages(interface: Interface, rows: Sequence[Row], library: Library) -> dict[str, str]:
    """The text of each page, by its name. An operator's overloads share the first one's."""
    operators = {
        f.name: f"aten::{row.schema.name.rstrip('_')}" for row in rows for f in row.functions()
    }
    families: dict[str, list[Function]] = {}
    for function in interface.functions:
        families.setdefault(operators.get(function.name, function.name), []).append(function)

    texts = {}
    for family in families.values():
        family.sort(key=lambda function: function.name)
        texts[family[0].name] = _function_page(family, interface, library)
        texts.update((other.name, f".so man3/{family[0].name}.3\n") for other in family[1:])
    leaders = [family[0] for family in families.values()]
    for group in interface.groups:
        texts[f"torchc_{group}"] = _group_page(group, interface, leaders, library)
    return texts
