"""Turns the text of a doc comment, Markdown with Doxygen's commands, into roff."""

from __future__ import annotations

import re

_BLOCK = re.compile(r"@(?:verbatim|code\S*)\n(.*?)\n\s*@end(?:verbatim|code)", re.DOTALL)
_SPAN = re.compile(
    r"`(?P<code>[^`]+)`"
    r"|\*\*(?P<strong>.+?)\*\*"
    r"|@p (?P<param>\w+)"
    r'|@ref \w+ "(?P<label>[^"]*)"'
    r"|@ref (?P<page>\w+)"
    r"|(?:::|#)(?P<symbol>(?:tch|TCH)_\w+)"
    r"|(?P<function>tch_\w+)(?=\(\))"
    r"|@(?P<aside>note|warning|see)\b"
)
_ITEM = re.compile(r"^(-|\d+\.) ", re.MULTILINE)


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace('"', r"\(dq")
    text = re.sub(r"[^\0-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", text)
    # A line that starts with either would be a request.
    return re.sub(r"^(?=[.'])", r"\\&", text, flags=re.MULTILINE)


def bold(text: str) -> str:
    return rf"\fB{escape(text)}\fR"


def _span(match: re.Match[str]) -> str:
    kind = str(match.lastgroup)
    text = match[kind]
    if kind == "param":
        return rf"\fI{text}\fR"
    if kind == "page":
        return rf"\fI{text}\fR in the manual"
    if kind == "aside":
        return f"{text.capitalize()}:"
    return escape(text) if kind == "label" else bold(text)


def inline(text: str) -> str:
    """One paragraph, on one line."""
    text = " ".join(text.split())
    parts, end = [], 0
    for match in _SPAN.finditer(text):
        parts += [escape(text[end : match.start()]), _span(match)]
        end = match.end()
    return "".join([*parts, escape(text[end:])])


def plain(text: str) -> str:
    """The same without fonts, for the NAME section."""
    return re.sub(r"\\f[BIR]", "", inline(text))


def example(code: str) -> str:
    return f".PP\n.in +4n\n.EX\n{escape(code)}\n.EE\n.in\n"


def _table(text: str) -> str:
    """A list with an entry for each row, which unlike a table fits any terminal."""
    rows = [line.strip("| ").split(" | ") for line in text.splitlines()[2:]]
    return "".join(item(inline(row[0]), "; ".join(row[1:])) for row in rows)


def _paragraph(text: str) -> str:
    if text.startswith("|"):
        return _table(text)
    lead, *rest = _ITEM.split(text)
    parts = [f".PP\n{inline(lead)}\n"] if lead else []
    for mark, entry in zip(rest[::2], rest[1::2]):
        bullet = r"\(bu" if mark == "-" else mark
        parts.append(f".IP {bullet} 4\n{inline(entry)}\n")
    return "".join(parts)


def item(tag: str, text: str) -> str:
    """An entry of a list, whose tag is roff already."""
    return f".TP\n{tag}\n{inline(text)}\n"


def paragraphs(text: str) -> str:
    # Only the HTML manual has the examples that these commands quote.
    text = re.sub(r"^@(snippet|include) .*", "", text, flags=re.MULTILINE)
    parts = []
    for index, part in enumerate(_BLOCK.split(text)):
        if index % 2:
            parts.append(example(part))
        else:
            parts += [_paragraph(each.strip()) for each in part.split("\n\n")]
    return "".join(parts)


def _under(heading: str, body: str) -> str:
    # A heading starts a paragraph by itself.
    return f"{heading}\n{body.removeprefix('.PP').lstrip()}" if body else ""


def section(title: str, body: str) -> str:
    return _under(f".SH {title}", body)


def subsection(title: str, body: str) -> str:
    return _under(f".SS {title}", body)
