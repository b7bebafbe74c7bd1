"""Every typed function against the same overload in PyTorch."""

import ast
import collections
import itertools
import re

import op_binding
import op_exceptions
import torch
from harness import Scope, TestCase, TorchcError, assert_same, enumerator, lib
from op_binding import Misfit
from op_samples import Samples, copied
from opgen import table

COMPARISONS_EACH = 4
ROWS = table.read()

# What these leave uninitialised cannot be compared, so only shapes and dtypes are.
UNINITIALISED = r"(new_)?empty.*|resize(_as)?_?|embedding_bag|linalg_lstsq"

# On small float32 tensors torchc computes these itself, to within a few ulps.
ROUNDED = r"(exp|log|erf|r?sqrt|s?elu|sigmoid|tanh|silu|gelu|mish|softplus|hardsigmoid|hardswish)_?"

# libtorch trusts the arguments of these, so guessing some would crash PyTorch and torchc alike.
NO_GUESSING = (
    r"fbgemm_.*|quantized_.*_cell|mkldnn_rnn_layer|sparse_.*_tensor|native_batch_norm"
    r"|lstm|gru(_cell)?|rnn_(tanh|relu)"
)


def default_of(param):
    if param.default in ("None", "long", "contiguous_format"):
        return None
    value = 1 if param.default == "Mean" else ast.literal_eval(param.default)
    return [value] if param.is_list and not isinstance(value, list) else value


def c_argument(c, param, value):
    if param.name == "reduction" and param.shape == "int":
        return op_binding.REDUCTIONS[value]
    return c.stream_new() if param.base == "Stream" else value


def call_c(function, bound):
    """The result, and the arguments as the call left them."""
    arguments = {name: copied(value) for name, value in bound.items()}
    with Scope() as c:
        values = [
            c_argument(c, p, arguments[p.name] if p.name in arguments else default_of(p))
            for p in function.params
        ]
        c.manual_seed(1)
        result = getattr(c, function.name.removeprefix("tch_"))(*values)
        returns = lib.functions[function.name]["returns"]
        if returns == "tch_values":
            result = [c.python(value) for value in result]
        return (None if returns == "tch_status" else result), arguments


def comparable(schema, value):
    """Lists spliced in, as torchc returns them, and unusual tensors as plain ones."""
    if isinstance(value, (list, tuple)):
        items = (item if isinstance(item, (list, tuple)) else [item] for item in value)
        return [comparable(schema, item) for item in itertools.chain(*items)]
    if not isinstance(value, torch.Tensor):
        return value
    if value.is_nested:
        return list(value.unbind())
    if re.fullmatch(UNINITIALISED, schema.name):
        return [list(value.shape), value.dtype]
    plain = value.dequantize() if value.is_quantized else value.to_dense()
    return [
        plain.to(torch.complex64) if plain.dtype == torch.complex32 else plain,
        value.dtype,
        value.layout,
    ]


def in_our_numbers(schema, result):
    base = schema.results[0].base if schema.results else None
    if base == "ScalarType":
        # Some versions give libtorch's own number, in which these come first.
        order = "uint8 int8 int16 int32 int64 float16 float32 float64"
        order += " complex32 complex64 complex128 bool"
        return enumerator("tch_dtype", order.split()[result] if isinstance(result, int) else result)
    return result + 1 if base == "QScheme" else result


def out_arguments(schema, bound):
    """Empty tensors like the results of the form that has no out arguments."""
    outs = [param for param in schema.params if param.is_out]
    for row in ROWS:
        other = row.schema
        if other.name != schema.name or other.is_out or not op_binding.overload_of(other):
            continue
        if [p.shape for p in other.params[: len(schema.inputs)]] != [
            p.shape for p in schema.inputs
        ]:
            continue
        try:
            renamed = {
                b.name: bound[a.name]
                for a, b in zip(schema.inputs, other.params)
                if a.name in bound
            }
            results, _ = op_binding.run(other, renamed)
        except Exception:
            continue
        results = results if isinstance(results, tuple) else [results]
        if len(results) == len(outs):
            return {param.name: blank(result) for param, result in zip(outs, results)}
    return {p.name: [torch.empty(0)] if p.is_list else torch.empty(0) for p in outs}


def blank(result):
    if isinstance(result, list):
        return [blank(item) for item in result]
    if result is None:
        return torch.empty(0)
    is_plain = result.layout == torch.strided and not result.is_quantized
    return torch.zeros(result.shape, dtype=result.dtype) if is_plain else result


class Operators(TestCase):
    def bindings(self, function, samples):
        schema = function.row.schema
        specific = list(samples.specific(schema.name))
        attempts = [(sample, False) for sample in specific]
        if not re.fullmatch(NO_GUESSING, schema.name):
            attempts += [(sample, True) for sample in specific[:8]]
            attempts += [((sample, {}), True) for sample in samples.generic]
        taken = {param.name for param in function.params}
        for sample, may_guess in attempts:
            try:
                bound = op_binding.bind(schema, sample, may_guess)
            except Misfit:
                continue
            bound = {name: value for name, value in bound.items() if name in taken}
            yield {**bound, **out_arguments(schema, bound)} if schema.is_out else bound

    def compare(self, function, bound):
        """False if PyTorch refuses the arguments."""
        schema = function.row.schema
        try:
            expected, expected_arguments = op_binding.run(schema, bound)
        except Exception:
            return False
        actual, arguments = call_c(function, bound)
        is_rounded = re.fullmatch(ROUNDED, schema.name)
        tolerance = (
            {"rtol": 6e-7, "atol": 1e-6 if "gelu" in schema.name else 1e-7} if is_rounded else {}
        )
        assert_same(
            comparable(schema, actual),
            comparable(schema, in_our_numbers(schema, expected)),
            **tolerance,
        )
        for param in schema.params:
            if param.written:
                pair = (
                    comparable(schema, side[param.name]) for side in (arguments, expected_arguments)
                )
                assert_same(*pair, **tolerance)
        return True

    def refusal(self, function):
        """Calls the function on guessed arguments, and returns its error if there is one."""
        schema = function.row.schema
        tensor = torch.ones(
            4, 4, device="meta" if re.fullmatch(NO_GUESSING, schema.name) else "cpu"
        )
        bound = {p.name: op_binding.guess(p, tensor) for p in schema.params if p.default is None}
        if schema.name == "native_batch_norm":
            # PyTorch 1.13's meta kernel for it is Python code, and cannot take out arguments.
            bound = {p.name: op_binding.guess(p, torch.ones(4)) for p in schema.params}
            bound |= {"input": torch.ones(4, 4), "training": True}
        try:
            call_c(function, bound)
        except TorchcError as error:
            self.assertTrue(error.message.startswith(f"{function.name}: "), error)
            # Either would mean that our table disagrees with libtorch's schema.
            self.assertNotRegex(
                error.message, r"argument '\w+' must be .*, not|this function lacks"
            )
            return error
        return None

    def check(self, function, samples):
        schema = function.row.schema
        if op_binding.overload_of(schema) is None:
            error = self.refusal(function)
            self.assertEqual(error.status, "TCH_ERR_UNSUPPORTED")
            self.assertIn(schema.key, error.message)
            self.assertIn(lib.tch_libtorch_version().decode(), error.message)
            return "not in this libtorch"
        compared = (
            bound for bound in self.bindings(function, samples) if self.compare(function, bound)
        )
        if list(itertools.islice(compared, COMPARISONS_EACH)):
            return "compared"
        self.refusal(function)
        return "only called"

    def test_every_typed_function(self):
        torch.set_num_threads(1)
        samples = Samples()
        outcomes = collections.defaultdict(list)
        functions = [function for row in ROWS for function in row.functions()]
        for function in functions:
            with self.subTest(function.name):
                outcomes[self.check(function, samples)].append(function.name)
        counts = ", ".join(f"{len(names)} {outcome}" for outcome, names in sorted(outcomes.items()))
        print(f"# {len(functions)} typed functions on PyTorch {torch.__version__}: {counts}")
        uncompared = set(outcomes["only called"])
        self.assertEqual(sorted(uncompared - op_exceptions.ALLOWED), [], "these need a sample")
        if op_exceptions.IS_EXACT:
            stale = op_exceptions.ALLOWED - uncompared - set(outcomes["not in this libtorch"])
            self.assertEqual(sorted(stale), [], "these need no exception")
