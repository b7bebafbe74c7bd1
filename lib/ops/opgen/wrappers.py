"""Writes the typed functions. Each only hands its arguments' addresses to lib/ops/typed.c."""

from __future__ import annotations

from collections.abc import Sequence

from . import c_types
from .table import Function, Row


def _entry(row: Row) -> str:
    params = "".join(
        f'    {{"{param.name}", {c_types.param_type(param).code}, {str(param.optional).lower()}, '
        f"{c_types.default_address(param)}}},\n"
        for param in row.schema.params
    )
    table = f"(const op_param[]){{\n{params}}}" if params else "NULL"
    return (
        f'static op_entry entry_{row.name} = {{"aten::{row.schema.name}", "{row.schema.overload}", '
        f"{table}, {len(row.schema.params)}, NULL}};\n"
    )


def _definition(function: Function) -> str:
    schema = function.row.schema
    addresses = ", ".join(
        f"&{c_types.param_name(param)}" if param in function.params else "NULL"
        for param in schema.params
    )
    result = c_types.result_type(schema)
    cast = f"({result.spelling})" if result.caller == "op_call_int" else ""
    return (
        f"{c_types.prototype(function)}\n{{\n"
        f"    return {cast}{result.caller}(s, __func__, &entry_{function.row.name}, "
        f"(const void *const[]){{{addresses or 'NULL'}}});\n}}\n"
    )


def source(topic: str, rows: Sequence[Row]) -> str:
    parts = [f'#include <torchc/ops/{topic}.h>\n\n#include "ops/typed.h"\n']
    for row in rows:
        parts += [_entry(row), *map(_definition, row.functions())]
    return "\n".join(parts)
