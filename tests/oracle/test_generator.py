"""The table of operators, and the generator that reads it."""

import os
import sys
from dataclasses import replace

import torch
from harness import SOURCE, TestCase, libtorch_header

sys.path.insert(0, os.fspath(SOURCE / "lib/ops"))
from opgen import generate, naming, schema, table, update


class Generator(TestCase):
    rows = table.read()
    headers = tuple(path.read_text() for path in sorted(SOURCE.glob("include/torchc/*.h*")))

    def test_a_clash_of_names_is_refused(self):
        for name in ("relu", "scope_open", "values"):
            with self.assertRaisesRegex(ValueError, f"tch_{name}"):
                generate.generate([*self.rows, replace(self.rows[0], name=name)], self.headers)

    def test_names_are_those_a_python_user_expects(self):
        expected = {
            "aten::mix.Scalar(Tensor self, Scalar other) -> Tensor": "mix_scalar",
            "aten::mix.Tensor(Tensor self, Tensor other) -> Tensor": "mix",
            "aten::mix_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)": "mix_scalar_",
            "aten::mix.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)": "mix_out",
        }
        names = naming.propose([schema.parse(text) for text in expected], {})
        self.assertEqual(list(names.values()), list(expected.values()))

    def test_an_overload_that_gains_a_parameter_gains_a_function(self):
        grown = schema.parse("aten::relu(Tensor self, bool exact=False) -> Tensor")
        (row,) = update.revisions(self.rows, [grown], "9.9")
        self.assertEqual([function.name for function in row.functions()], ["tch_relu_with2"])

    def test_the_table_has_this_libtorchs_public_overloads(self):
        declared = update.public_schemas(libtorch_header("ATen/RegistrationDeclarations.h"))
        known = {row.schema.key for row in self.rows}
        missing = [each.key for each in declared if each.key not in known]
        self.assertGreater(len(declared), 1900)
        # The table began with 2.14. Overloads that had gone by then are left to tch_call.
        if torch.__version__ >= "2.14":
            self.assertEqual(missing, [])
        for key in missing:
            self.assertTrue(self.c.operator_schemas(key), key)
