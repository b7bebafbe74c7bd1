"""Writes the public headers of the typed functions, with their documentation."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from . import c_types
from .schema import Param, Schema
from .table import Function, Row
from .topics import TOPICS, Topic


def _describe_param(param: Param) -> str:
    kind = c_types.param_type(param)
    sentences = [f"`{param.shape}{'?' if param.optional else ''}`."]
    if param.written:
        sentences.append("Receives a result." if param.is_out else "Changed in place.")
    sentences.append(kind.note)
    if param.default not in (None, "None"):
        shown = str(param.default).replace("'", '"')
        sentences.append(f"Default: `{shown}`.")
    if kind.code == "OP_ENUM" and param.default is not None:
        sentences.append(f"`{kind.absent}` for the default.")
    elif param.optional:
        sentences.append(
            f"`{kind.absent}` for None{', the default' if param.default == 'None' else ''}."
        )
    return " ".join(filter(None, sentences))


def _describe_result(schema: Schema) -> str:
    if not schema.results:
        return "The scope's status."
    written = [param.name for param in schema.params if param.written]
    if len(schema.results) == 1:
        is_written = schema.results[0].written and len(written) == 1
        return f"@p {written[0]} itself." if is_written else f"`{schema.results[0].shape}`."
    names = (f"`{result.name or result.shape}`" for result in schema.results)
    spliced = any(result.is_list for result in schema.results)
    return f"In this order: {', '.join(names)}{', item by item' if spliced else ''}."


def _declaration(function: Function) -> str:
    row, schema = function.row, function.row.schema
    full = row.functions()[-1]
    form = " into given tensors" if schema.is_out else ""
    lines = [f"Compute `{row.python}`{form}.", ""]
    if function != full:
        lines += [f"The other arguments keep their defaults; {full.name}() takes them all.", ""]
    lines += [
        "@code{.unparsed}",
        *textwrap.wrap(schema.text, 96, subsequent_indent="    "),
        "@endcode",
    ]
    lines += ["", "@param s  Scope that owns any result and receives an error."]
    lines += [f"@param {c_types.param_name(p)}  {_describe_param(p)}" for p in function.params]
    lines += [f"@return {_describe_result(schema)}", f"@since {row.since}"]
    comment = "".join(f" * {line}".rstrip() + "\n" for line in lines)
    return f"/**\n{comment} */\nTCH_API {c_types.prototype(function)};\n"


def _header(name: str, brief: str, body: str) -> str:
    guard = f"TORCHC_{name.upper().replace('/', '_')}_H"
    return f"/**\n * @file\n * {brief}.\n */\n#ifndef {guard}\n#define {guard}\n\n{body}\n#endif\n"


def _includes(names: Sequence[str]) -> str:
    return "".join(f"#include <torchc/{name}.h>\n" for name in names)


def topic_header(topic: Topic, rows: Sequence[Row]) -> str:
    parts = [
        _includes(["dtype", "enumtype", "list"]),
        "TCH_BEGIN_DECLS\n",
        f"/**\n * @defgroup ops_{topic.name} {topic.title}\n * @ingroup ops\n"
        f" * {topic.summary}\n * @{{\n */\n",
        *(_declaration(function) for row in rows for function in row.functions()),
        "/** @} */\n\nTCH_END_DECLS\n",
    ]
    return _header(f"ops/{topic.name}", topic.title, "\n".join(parts))


def umbrella_header() -> str:
    group = (
        "/**\n * @defgroup ops Operators\n"
        " * A typed function for each public overload of libtorch. See @ref operators.\n */\n\n"
    )
    names = sorted(f"ops/{topic.name}" for topic in TOPICS)
    return _header("ops", "All typed operators", group + _includes(names))
