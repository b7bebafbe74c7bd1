"""Makes one layer in torchc and in Python from the same arguments, and compares the two."""

import inspect
import re

import layer_stand_ins
import torch
from harness import ROUNDING, Handle, TestCase, assert_same, enumerator, lib, to_scalar

# Where the C name is not the class's name in snake case.
WORDS = {"ReLU": "Relu", "SiLU": "Silu", "MultiLabel": "Multilabel", "PRelu": "Prelu"}
WORDS |= {"RRelu": "Rrelu", "LRN": "Lrn"}
PYTHON_NAMES = {"distance": "distance_function"}


def c_name(class_name):
    for word, spelling in WORDS.items():
        class_name = class_name.replace(word, spelling)
    return "nn_" + re.sub(r"(?<=[a-z1])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", class_name).lower()


def parameters_of(name):
    return lib.functions[f"tch_{name}"]["params"][1:]


def flatten(value):
    if isinstance(value, (tuple, list)):
        return [leaf for item in value for leaf in flatten(item)]
    return [value]


def fresh(value):
    """A copy that is a new leaf, if it is a floating-point tensor."""
    if isinstance(value, torch.Tensor) and value.is_floating_point():
        return value.detach().clone().requires_grad_(not hasattr(value, "is_constant"))
    return value


def constant(tensor):
    """Marks an input that needs no gradient."""
    tensor.is_constant = True
    return tensor


def fresh_all(values):
    """An input that comes twice stays one tensor."""
    copies = {id(value): fresh(value) for value in values}
    return [copies[id(value)] for value in values]


def gradients(outputs, leaves):
    """Of a fixed random mix of all outputs."""
    mixer = torch.Generator().manual_seed(1)
    total = sum(
        (output * torch.randn(output.shape, generator=mixer)).sum()
        for output in outputs
        if output is not None and output.requires_grad
    )
    leaves = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor) and leaf.requires_grad]
    return torch.autograd.grad(total, leaves, allow_unused=True) if leaves else []


class LayerTest(TestCase):
    def argument(self, ctype, value):
        """Python takes one number where C takes a list of one."""
        if ctype in ("tch_ints", "tch_floats") and isinstance(value, (int, float)):
            return [value]
        if ctype == "tch_tag" and value == "batchmean":
            return "batch_mean"
        if ctype == "tch_module *" and isinstance(value, tuple):
            return self.make(*value)
        return bool(value) if ctype == "bool" else value

    def variant(self, field, value, name):
        if isinstance(value, Handle):
            return value
        kind = lib.TCH_VARIANT_TRANSFORMER_ACTIVATION
        if field == "padding":
            kind = getattr(lib, f"TCH_VARIANT_CONV{name[-2]}D_PADDING")
        if isinstance(value, str):
            return self.c.variant_from_tag(kind, value)
        return self.c.variant_from_ints(kind, self.argument("tch_ints", value))

    def options(self, ctype, given, name=""):
        """A struct from Python's keyword arguments, or NULL if there are none."""
        struct = ctype.removeprefix("const ").removesuffix(" *")
        members = {member["name"]: member for member in lib.api["structs"][struct]}
        fields = {}
        for field, value in given.items():
            member = members[field]
            if "length" in member:
                value = (value,) * 3 if isinstance(value, int) else tuple(value)
            elif member["type"] == "tch_scalar":
                value = to_scalar(value)
            elif member["type"] in ("tch_tag", "tch_dtype"):
                value = enumerator(member["type"], value)
            elif member["type"] == "const tch_variant *":
                value = self.variant(field, value, name)
            fields[field] = value
        return lib.options(struct, **fields) if fields else None

    def call(self, name, arguments, keywords, defaults=None):
        """Fills the function's parameters by position, then by name; the rest are its options."""
        keywords, values = dict(keywords), []
        for position, param in enumerate(parameters_of(name)):
            key = PYTHON_NAMES.get(param["name"], param["name"])
            if param["name"] == "options":
                value, keywords = self.options(param["type"], keywords, name), {}
            elif position < len(arguments):
                value = arguments[position]
            else:
                value = keywords.pop(key) if key in keywords else defaults[key].default
            values.append(self.argument(param["type"], value))
        assert not keywords, f"{name} has no {keywords}"
        return getattr(self.c, name)(*values)

    def make(self, class_name, arguments=(), keywords=()):
        name = c_name(class_name)
        if f"tch_{name}_with" in lib.functions:
            plain = {param["name"] for param in parameters_of(name)}
            name += "_with" if set(keywords) - plain else ""
        signature = inspect.signature(layer_stand_ins.python_class(class_name).__init__)
        return self.call(name, arguments, keywords, signature.parameters)

    def state_of(self, tensors):
        state = self.c.state_new()
        for name, tensor in tensors.items():
            self.c.state_set(state, name, tensor)
        return state

    def weights(self, module):
        return self.state_dict(self.c.module_state(module))

    def compare(self, ours, theirs, inputs, our_leaves=(), their_leaves=()):
        """Outputs, and gradients of the inputs and leaves, from the same seed."""
        our_inputs, their_inputs = fresh_all(inputs), fresh_all(inputs)
        self.seed(7)
        expected = flatten(theirs(*their_inputs))
        actual = flatten(ours(*our_inputs))
        assert_same(actual, expected, **ROUNDING)
        assert_same(
            gradients(actual, [*our_inputs, *our_leaves]),
            gradients(expected, [*their_inputs, *their_leaves]),
            rtol=1e-3,
            atol=1e-4,
        )

    def compare_modules(self, module, reference, inputs, run=None):
        """Twice in training mode, so that statistics build up, and then in eval mode."""
        for training in (True, True, False):
            self.c.module_set_training(module, training)
            reference.train(training)
            self.compare(
                lambda *x: self.c.module_forward_many(module, x),
                (lambda *x: run(reference, *x)) if run else reference,
                inputs,
                self.c.module_parameters(module),
                reference.parameters(),
            )
            assert_same(self.weights(module), dict(reference.state_dict()), **ROUNDING)

    def check_layer(self, class_name, arguments, keywords, inputs, run=None, only_c=()):
        """`run` calls the Python layer with the inputs as C takes them."""
        self.seed(3)
        reference = layer_stand_ins.make(class_name, arguments, keywords)
        module = self.make(class_name, arguments, {**keywords, **dict(only_c)})
        self.assertEqual(self.c.module_name(module), class_name)
        self.assertEqual(self.c.module_paths(module), [n for n, _ in reference.named_modules()])
        if not getattr(reference, "draws_differently", False):
            assert_same(self.weights(module), dict(reference.state_dict()))

        # Ones and zeros would hide a weight that is not used.
        with torch.no_grad():
            for parameter in reference.parameters():
                parameter += 0.1 * torch.randn_like(parameter)
        self.c.module_load_state(module, self.state_of(reference.state_dict()))
        self.compare_modules(self.c.module_clone(module), reference, inputs, run)
