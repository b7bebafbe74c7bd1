"""How the types in schemas appear in C."""

from __future__ import annotations

from dataclasses import dataclass

from .schema import Param, Schema
from .table import Function


@dataclass(frozen=True)
class ParamType:
    spelling: str
    code: str  # an op_type
    absent: str = ""  # how a caller says None
    note: str = ""


@dataclass(frozen=True)
class ResultType:
    spelling: str
    caller: str  # the op_call_ function


def _list(name: str) -> ParamType:
    return ParamType(f"tch_{name}", f"OP_{name.upper()}", f"TCH_ABSENT(tch_{name})")


_SCALAR = ParamType("tch_scalar", "OP_SCALAR", "TCH_NONE")
_REDUCTION = ParamType("tch_tag", "OP_REDUCTION", note="TCH_TAG_NONE, TCH_TAG_MEAN or TCH_TAG_SUM.")
_PARAMS = {
    "Tensor": ParamType("tch_tensor *", "OP_TENSOR", "tch_tensor_none()"),
    "Storage": ParamType("tch_tensor *", "OP_TENSOR", note="A tensor stands for its storage."),
    "int": ParamType("int64_t", "OP_INT"),
    "float": ParamType("double", "OP_FLOAT"),
    "bool": ParamType("bool", "OP_BOOL"),
    "Scalar": _SCALAR,
    "str": ParamType("const char *", "OP_STRING", "NULL"),
    "Device": ParamType("const char *", "OP_DEVICE", "NULL", 'A name such as "cuda:0".'),
    "ScalarType": ParamType("tch_dtype", "OP_ENUM", "TCH_DTYPE_DEFAULT"),
    "Layout": ParamType("tch_layout", "OP_ENUM", "TCH_LAYOUT_DEFAULT"),
    "MemoryFormat": ParamType("tch_memory_format", "OP_ENUM", "TCH_FORMAT_DEFAULT"),
    "Generator": ParamType("tch_generator *", "OP_GENERATOR", "tch_generator_none()"),
    "Stream": ParamType("tch_stream *", "OP_STREAM"),
    "int[]": _list("ints"),
    "float[]": _list("floats"),
    "Scalar[]": _list("scalars"),
    "Tensor[]": _list("tensors"),
}
_RESULTS = {
    "Tensor": ResultType("tch_tensor *", "op_call_tensor"),
    "Tensor[]": ResultType("tch_tensors", "op_call_tensors"),
    "bool": ResultType("bool", "op_call_int"),
    "int": ResultType("int64_t", "op_call_int"),
    "float": ResultType("double", "op_call_float"),
    "Scalar": ResultType("tch_scalar", "op_call_scalar"),
    "ScalarType": ResultType("tch_dtype", "op_call_int"),
    "QScheme": ResultType("tch_qscheme", "op_call_int"),
}

# The scope's name, and macros of the C library that a schema's names would meet.
_TAKEN_NAMES = frozenset({"s", "I", "complex"})


def param_type(param: Param) -> ParamType:
    if param.shape == "int" and param.name == "reduction":
        return _REDUCTION
    if param.optional and param.shape in ("int", "float", "bool"):
        return _SCALAR
    return _PARAMS[param.shape]


def result_type(schema: Schema) -> ResultType:
    if not schema.results:
        return ResultType("tch_status", "op_call_status")
    if len(schema.results) == 1:
        return _RESULTS[schema.results[0].shape]
    if all(result.base == "Tensor" for result in schema.results):
        return _RESULTS["Tensor[]"]
    return ResultType("tch_values", "op_call_values")


def param_name(param: Param) -> str:
    return f"{param.name}_" if param.name in _TAKEN_NAMES else param.name


def declare(spelling: str, name: str) -> str:
    return spelling + name if spelling.endswith("*") else f"{spelling} {name}"


def prototype(function: Function) -> str:
    params = [declare(param_type(param).spelling, param_name(param)) for param in function.params]
    head = declare(result_type(function.row.schema).spelling, function.name)
    return f"{head}({', '.join(['tch_scope *s', *params])})"


def _scalar_literal(text: str) -> tuple[str, ...]:
    if text in ("True", "False"):
        return "TCH_SCALAR_BOOL", str(int(text == "True")), "0"
    if text.lstrip("-").isdigit():
        return "TCH_SCALAR_INT", text, "0"
    return "TCH_SCALAR_FLOAT", "0", text


def default_address(param: Param) -> str:
    """A constant expression that points to the default, or NULL if that is None."""
    kind, text = param_type(param), param.default
    if kind.code == "OP_ENUM":
        return "NULL" if text is None else f"&(const {kind.spelling}){{{kind.absent}}}"
    if text is None or text == "None":
        return "NULL"
    if kind.code == "OP_STRING":
        return f'&(const char *const){{"{text[1:-1]}"}}'
    if kind.code == "OP_SCALAR":
        value = ", ".join(_scalar_literal(text)) + ", 0"
    elif kind.code == "OP_INTS":
        items = text.strip("[]")
        value = f"(const int64_t[]){{{items}}}, {items.count(',') + 1}" if items else "NULL, 0"
    elif kind.code == "OP_REDUCTION":
        value = f"TCH_TAG_{text.upper()}"
    else:
        value = text.lower()
    return f"&(const {kind.spelling}){{{value}}}"
