"""Every layer against Python's: initial weights, names, outputs and gradients, in both modes."""

from layer_cases import CASES
from layer_checks import LayerTest


class EveryLayer(LayerTest):
    pass


def add_test(class_name):
    def test(self):
        for case in CASES:
            if case[0] == class_name:
                with self.subTest(arguments=case[1], keywords=case[2], more=case[5:]):
                    self.check_layer(*case)

    setattr(EveryLayer, f"test_{class_name}", test)


for name in {case[0] for case in CASES}:
    add_test(name)
