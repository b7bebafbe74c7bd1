"""Proposes a C name for each overload. Once in the table, a name is never derived again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .schema import Param, Schema
from .table import add_suffix

_TYPE_WORDS = {
    "Scalar": "scalar",
    "float": "scalar",
    "int": "int",
    "int[]": "ints",
    "str": "str",
    "Tensor": "tensor",
    "Tensor[]": "tensors",
    "Scalar[]": "scalars",
    "Storage": "storage",
    "ScalarType": "dtype",
}
_TENSOR_OPTIONS = ("dtype", "layout", "device", "pin_memory")


def _signature(schema: Schema) -> list[str]:
    """What an overload has in common with its out and in-place forms."""
    is_factory = any(param.name == "pin_memory" for param in schema.inputs)
    return [
        param.shape for param in schema.inputs if not (is_factory and param.name in _TENSOR_OPTIONS)
    ]


def _obviousness(schema: Schema) -> tuple[bool, int, int]:
    """Least for the overload that a Python user thinks of first.

    That is the unnamed one, or else the shortest, on tensors.
    """
    required = [param for param in schema.inputs if param.default is None]
    others = sum(param.base != "Tensor" for param in required)
    return bool(schema.overload), len(required), others


def _word_for(param: Param, position: int, plain: Sequence[Param]) -> str:
    known = next((other for other in plain if other.name == param.name), None)
    if known is None and param.default is not None:
        return ""
    if known is None and (position >= len(plain) or plain[position].default is not None):
        return param.name
    if (known or plain[position]).shape == param.shape:
        return param.name if known is None else ""
    word = _TYPE_WORDS.get(param.shape, param.name)
    return f"{word}_{param.name}" if position == 0 and word == "scalar" else word


def _suffix(schema: Schema, plain: Schema) -> str:
    words = (_word_for(param, i, plain.inputs) for i, param in enumerate(schema.inputs))
    return "_".join(dict.fromkeys(filter(None, words))) or schema.overload.lower()


def _twin(schema: Schema, candidates: Sequence[Schema]) -> Schema | None:
    same = [other for other in candidates if _signature(other) == _signature(schema)]
    names = [param.name for param in schema.inputs]
    return max(same, key=lambda other: sum(p.name in names for p in other.inputs), default=None)


def propose(schemas: Sequence[Schema], fixed: Mapping[str, str]) -> dict[str, str]:
    """Names by schema key. Those in `fixed` stand, and their other forms follow them."""
    names = dict(fixed)
    forms: dict[str, list[Schema]] = {}
    for schema in schemas:
        if not schema.is_out:
            forms.setdefault(schema.name, []).append(schema)

    def name_of(schema: Schema) -> str:
        if schema.key not in names:
            names[schema.key] = derive(schema)
        return names[schema.key]

    def derive(schema: Schema) -> str:
        if schema.is_out or schema.is_in_place:
            twin = _twin(schema, forms.get(schema.name.rstrip("_"), []))
            if twin is not None:
                return name_of(twin) + ("_out" if schema.is_out else "_")
            if schema.is_out:
                return f"{schema.name}_out"
        siblings = forms[schema.name]
        unnamed = [other for other in siblings if other.key not in fixed]
        plain = next((other for other in siblings if fixed.get(other.key) == schema.name), None)
        plain = plain or min(unnamed, key=_obviousness)
        return schema.name if plain is schema else add_suffix(schema.name, _suffix(schema, plain))

    return {schema.key: name_of(schema) for schema in schemas}
