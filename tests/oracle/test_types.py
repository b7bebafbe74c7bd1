"""Types, against those that TorchScript makes from the same annotations."""

import itertools

import torch
from harness import TestCase

ANNOTATIONS = [
    "int",
    "float",
    "bool",
    "str",
    "complex",
    "number",
    "Any",
    "NoneType",
    "Tensor",
    "Device",
    "List[int]",
    "List[Optional[int]]",
    "Optional[int]",
    "Optional[Tensor]",
    "Tuple[()]",
    "Tuple[int, str]",
    "Tuple[Optional[int], str]",
    "Dict[str, List[Tensor]]",
    "Union[int, str]",
    "Union[int, str, NoneType]",
    "Future[Tensor]",
]


def their_type(annotation):
    unit = torch.jit.CompilationUnit(f"def f(x: {annotation}):\n  pass\n")
    return unit.f.schema.arguments[0].type


class Types(TestCase):
    def test_text_parts_equality_and_subtyping(self):
        c = self.c
        pairs = [(c.type_parse(text), their_type(text)) for text in ANNOTATIONS]
        for ours, theirs in pairs:
            self.assertEqual(c.type_str(ours), theirs.annotation_str)
            # Python's str() differs from that of C++ in this one pair of brackets.
            self.assertEqual(
                c.type_schema_str(ours), theirs.str().replace("Future[Tensor]", "Future(Tensor)")
            )
            self.assertEqual(
                [c.type_str(part) for part in c.type_contained(ours)],
                [part.annotation_str for part in theirs.containedTypes()],
            )
        for (a, their_a), (b, their_b) in itertools.product(pairs, repeat=2):
            self.assertEqual(
                c.type_is_subtype(a, b), their_a.isSubtypeOf(their_b), (their_a, their_b)
            )
            self.assertEqual(c.type_equals(a, b), a is b, (their_a, their_b))

    def test_unification(self):
        c = self.c
        for a, b, both in [
            ("int", "None", "Optional[int]"),
            ("Tuple[int, None]", "Tuple[None, str]", "Tuple[Optional[int], Optional[str]]"),
            ("int", "str", "Union[int, str]"),
            ("int", "number", "number"),
        ]:
            self.assertEqual(c.type_str(c.type_unify(c.type_parse(a), c.type_parse(b))), both)

    def test_the_type_of_a_value(self):
        x = torch.ones(2)
        for value in (None, True, 1, 1.0, 1j, "a", x, x.device, [x], (1, (x, "a")), {"a": [1.0]}):
            theirs = torch._C._jit_try_infer_type(value).type()
            self.assertEqual(self.c.type_str(self.c.type_of(value)), theirs.annotation_str)
