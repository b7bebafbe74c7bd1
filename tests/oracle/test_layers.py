"""Every layer against Python's: initial weights, names, outputs and gradients, in both modes."""

import re

import layer_stand_ins
from harness import ROUNDING, TorchcError, assert_same, lib
from layer_cases import CASES
from layer_checks import LayerTest, c_name, flatten
from samples import IS_OLD

# Where torchc rightly refuses an input that Python takes, and what it says.
STRICTER = {
    "CTCLoss": "a target is 1, and there are 1 classes",  # Python reads beyond the scores
    "Dropout3d": "needs 4 or 5 dimensions",  # Python warns that it will refuse others
    "MultiLabelSoftMarginLoss": r"must have shape \[(4|5, 1)\]",  # Python miscounts the classes
}
if IS_OLD:
    STRICTER["TripletMarginWithDistanceLoss"] = "'positive' needs"  # as later versions say


class EveryLayer(LayerTest):
    def test_no_layer_lacks_a_case(self):
        """Containers and the makers that stand for no class have tests of their own."""
        covered = {c_name(case[0]) for case in CASES}
        makers = {
            name.removeprefix("tch_").removesuffix("_with").removesuffix("_from_pretrained")
            for name, function in lib.functions.items()
            if name.startswith("tch_nn_") and function["returns"] == "tch_module *"
        }
        others = "sequential module_list module_dict parameter_list parameter_dict rnn_base"
        self.assertEqual(makers - covered, {f"nn_{name}" for name in others.split()})

    def agrees(self, name, module, reference, inputs):
        """True if both sides give one result, and False if torchc refuses with reason."""
        self.seed(0)
        try:
            expected = flatten(reference(*inputs))[0]
        except (RuntimeError, ValueError, IndexError, AssertionError):
            with self.assertRaises(TorchcError):
                self.c.module_forward_many(module, inputs)
            return False
        try:
            actual = self.c.module_forward_many(module, inputs)[0]
        except TorchcError as error:
            if name not in STRICTER or not re.search(STRICTER[name], error.message):
                raise
            return False
        assert_same(actual, expected, **ROUNDING)
        return True

    def test_an_input_of_another_shape_is_taken_or_refused_as_in_python(self):
        agreed = 0
        for name, arguments, keywords, inputs, *_ in {c[0]: c for c in reversed(CASES)}.values():
            self.seed(0)
            reference = layer_stand_ins.make(name, arguments, keywords).eval()
            module = self.make(name, arguments, keywords)
            self.c.module_set_training(module, False)
            x = inputs[0]
            for odd in (x.flatten()[0], x[0], x[None], x[..., :1], x[None, None, None]):
                with self.subTest(name, shape=odd.shape):
                    agreed += self.agrees(name, module, reference, [odd, *inputs[1:]])
        self.assertGreater(agreed, 200)


def add_test(class_name):
    def test(self):
        for case in CASES:
            if case[0] == class_name:
                with self.subTest(arguments=case[1], keywords=case[2], more=case[5:]):
                    self.check_layer(*case)

    setattr(EveryLayer, f"test_{class_name}", test)


for name in {case[0] for case in CASES}:
    add_test(name)
