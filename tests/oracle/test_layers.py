"""Every layer against Python's: initial weights, names, outputs and gradients, in both modes."""

import layer_stand_ins
from harness import ROUNDING, TorchcError, assert_same, lib
from layer_cases import CASES
from layer_checks import LayerTest, c_name, flatten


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

    def test_an_input_of_another_shape_never_crashes_or_differs(self):
        """Where both sides accept it, they agree."""
        agreed = 0
        for name, arguments, keywords, inputs, *_ in {c[0]: c for c in reversed(CASES)}.values():
            self.seed(0)
            reference = layer_stand_ins.make(name, arguments, keywords).eval()
            module = self.make(name, arguments, keywords)
            self.c.module_set_training(module, False)
            x = inputs[0]
            for odd in (x.flatten()[0], x[0], x[None], x[..., :1], x[None, None, None]):
                try:
                    self.seed(0)
                    actual = self.c.module_forward_many(module, [odd, *inputs[1:]])[0]
                    expected = flatten(reference(odd, *inputs[1:]))[0]
                except (TorchcError, RuntimeError, ValueError, IndexError, AssertionError):
                    continue
                with self.subTest(name, shape=odd.shape):
                    assert_same(actual, expected, **ROUNDING)
                agreed += 1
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
