"""A plan sees each write to a weight, through whatever alias or pointer it is made."""

import contextlib
import ctypes
import itertools

import torch
import torchscript
from harness import Scope, TorchcError, assert_same, lib
from plan_support import NEAR, Calls, PlanCase
from torch import nn

MODES = {
    "recording gradients": lambda c: c.scope_set_grad(True),
    "no gradients": lambda c: c.scope_set_grad(False),
    "inference": lambda c: c.scope_set_inference(True),
}

# The choices for each type of parameter that is no tensor.
FILLERS = {
    "bool": [False],
    "int64_t": [0, 1, 2],
    "double": [0.0],
    "tch_ints": [[2, 2], [1, 0], [1, 1], [0]],
    "tch_scalar": [None, 1],
    "tch_dtype": [None, torch.float32],
    "tch_layout": [None],
    "tch_memory_format": [None],
    "const char *": [None, "ij"],
    "tch_subscripts": [[]],
}
TENSOR_TYPES = {"tch_tensor *": lambda t: t, "tch_tensors": lambda t: [t]}
MOST_TRIES = 12

# Aliases that no typed function makes from the fillers.
OTHER_ALIASES = {
    "data": lambda c, w: c.python(c.call("data", [w])),
    "_unsafe_view": lambda c, w: c.python(c.call("_unsafe_view", [w, [4]])),
    "_reshape_alias": lambda c, w: c.python(c.call("_reshape_alias", [w, [4], [1]])),
    "view_as_complex": lambda c, w: c.view_as_complex(w),
    "a value": lambda c, w: c.python(c.value_from_tensor(w)),
    "a pointer": lambda c, w: c.pointer_to_tensor(c.pointer_from_tensor(c.detach(w)), None),
    "DLPack": lambda c, w: c.tensor_from_dlpack(c.tensor_to_dlpack(c.detach(w))),
    "a sparse tensor": lambda c, w: torch.sparse_coo_tensor(
        [[0, 1, 2, 3]], w.data.view(4)
    )._coalesced_(True),
    "a compressed one": lambda c, w: torch.sparse_csr_tensor([0, 4], [0, 1, 2, 3], w.data.view(4)),
}


def is_alias(tensor, weight):
    return (
        tensor is not None
        and tensor is not weight
        and not tensor.is_nested
        and tensor.layout == torch.strided
        and tensor.numel() > 0
        and all(stride > 0 or size == 1 for size, stride in zip(tensor.shape, tensor.stride()))
        and 0 <= tensor.data_ptr() - weight.data_ptr() < 16
    )


def alias_maker(name, types, position, fillers):
    """Calls a function with the weight at one position, and finds the alias that it left."""

    def make(c, weight):
        tensors = [weight if i == position else torch.ones(2, 2) for i in range(len(types))]
        rest = iter(fillers)
        arguments = [
            TENSOR_TYPES[kind](t) if kind in TENSOR_TYPES else next(rest)
            for kind, t in zip(types, tensors)
        ]
        result = getattr(c, name)(*arguments)
        results = result if isinstance(result, list) else [result]
        found = (t for t in results + tensors if isinstance(t, torch.Tensor))
        return next((t for t in found if is_alias(t, weight)), None)

    return make


def makes_alias(make):
    with Scope() as c, contextlib.suppress(TorchcError):
        return make(c, torch.rand(2, 2)) is not None
    return False


def find_alias_makers():
    for function in lib.functions.values():
        name = function["name"].removeprefix("tch_")
        scope, *types = [param["type"] for param in function["params"]] or [None]
        if scope != "tch_scope *" or not all(t in FILLERS or t in TENSOR_TYPES for t in types):
            continue
        if name.endswith(("_out", "_out_with")):
            continue
        choices = [FILLERS[kind] for kind in types if kind in FILLERS]
        positions = [i for i, kind in enumerate(types) if kind in TENSOR_TYPES]
        for position in positions[:2]:
            tries = itertools.islice(itertools.product(*choices), MOST_TRIES)
            makers = (alias_maker(name, types, position, fillers) for fillers in tries)
            if make := next(filter(makes_alias, makers), None):
                yield name, make


class Writes(PlanCase):
    def setUp(self):
        super().setUp()
        self.x = torch.randn(3, 2)
        self.scripts = {
            name: self.c.model_compile(f"def forward(self, w):\n    return {body}\n")
            for name, body in {"plain": "w.mul_(-2)", "data": "w.data.mul_(-2)"}.items()
        }
        self.writers = {
            "a typed operator": lambda c, t: c.mul_scalar_(t, -2),
            "a unary operator": lambda c, t: c.neg_(t),
            "an operator by name": lambda c, t: c.call("mul_.Scalar", [t, -2]),
            "TorchScript": lambda c, t: c.model_call(self.scripts["plain"], "forward", [t]),
        }

    def check_write(self, make, write, mode, is_alias_older=True):
        """False if libtorch does not allow it."""
        with Scope() as c:
            c.scope_set_grad(False)
            layer = c.nn_linear(2, 2, None)
            c.module_set_requires_grad(layer, False)
            weight = c.module_parameter(layer, "weight")
            MODES[mode](c)
            alias = make(c, weight) if is_alias_older else None
            plan = c.plan_from_module(layer, [self.x], {})
            alias = alias if is_alias_older else make(c, weight)
            before = c.plan_forward(plan, self.x)
            try:
                write(c, alias)
            except TorchcError:
                return False
            after = c.plan_forward(plan, self.x)
            assert_same(after, c.module_forward(layer, self.x), **NEAR)
            self.assertEqual(c.plan_count(plan, lib.TCH_PLAN_EAGER_RUNS), 0)
            return not torch.equal(after, before)

    def test_through_each_alias_in_each_mode(self):
        makers = dict(find_alias_makers()) | OTHER_ALIASES
        known = "detach unsafe_split unsafe_chunk set_data t tensor_index dropout1d set_storage_"
        self.assertEqual(set(known.split()) - set(makers), set())
        for name, make in makers.items():
            cases = itertools.product(self.writers.values(), MODES, (True, False))
            with self.subTest(name):
                self.assertGreater(sum(bool(self.check_write(make, *case)) for case in cases), 0)
        print(f"# wrote through {len(makers)} kinds of alias")

    def test_by_each_kind_of_writer(self):
        def run_into(c, t):
            negate = c.model_compile("def forward(self, x):\n    return -x\n")
            c.plan_run_into(c.plan_from_model(negate, [t.clone()], {}), [t.clone()], [t])

        def step(c, t):
            c.scope_set_inference(False)
            t.requires_grad_().grad = torch.ones(2, 2)
            c.optimizer_step(c.optim_sgd([t], 0.5, None))

        def as_gradient(c, t):
            c.scope_set_inference(False)
            c.scope_set_grad(True)
            leaf = torch.ones(2, 2, requires_grad=True)
            c.tensor_set_grad(leaf, t)
            c.backward(c.sum(leaf))

        def as_statistics(c, t):
            none = None
            c.batch_norm(torch.randn(5, 2), none, none, t[0], t[1], True, 0.5, 1e-5, False)

        def through_address(c, t):
            ctypes.c_float.from_address(c.tensor_data(t).value).value = 7

        writers = {
            "a small operator in C": lambda c, t: c.add_(t, torch.ones(2, 2)),
            "an out argument": lambda c, t: c.mm_out(torch.ones(2, 2), torch.ones(2, 2), t),
            "a list": lambda c, t: c.call("_foreach_add_.Scalar", [[t], 1.0]),
            "assignment": lambda c, t: c.tensor_assign(t, [], torch.ones(2, 2)),
            "an initializer": lambda c, t: c.init_normal_(t, 0, 1),
            "TorchScript's .data": lambda c, t: c.model_call(self.scripts["data"], "forward", [t]),
            "another plan": run_into,
            "an optimizer": step,
            "a backward pass": as_gradient,
            "batch norm": as_statistics,
            "an address": through_address,
        }
        for (name, write), mode in itertools.product(writers.items(), MODES):
            with self.subTest(name, mode=mode):
                self.assertTrue(self.check_write(lambda c, w: w.data, write, mode))

    def test_an_address_that_is_older_than_the_plan(self):
        def write(c, address):
            ctypes.c_float.from_address(address.value).value = 7

        for mode in MODES:
            self.assertTrue(self.check_write(lambda c, w: c.tensor_data(w), write, mode))

    def test_statistics_that_a_plan_uses_as_plain_numbers(self):
        c = self.c
        norm = c.nn_batch_norm2d(16, None)
        mean = c.state_get(c.module_state(norm), "running_mean")
        model = self.load(torchscript.script(nn.Linear(16, 16)))
        c.model_set(model, "bias", mean)
        x = torch.randn(4, 16)
        plan = c.plan_from_model(model, [x], {})
        for gradients in (False, True):
            c.scope_set_grad(gradients)
            c.module_forward(norm, torch.randn(32, 16, 16, 16) + 3)
            assert_same(c.plan_forward(plan, x), c.model_forward(model, x), **NEAR)

    def test_the_state_of_an_optimizer_as_a_weight(self):
        c, parameter = self.c, torch.ones(2, 2, requires_grad=True)
        parameter.grad = torch.ones(2, 2)
        adam = c.optim_adam([parameter], 0.1, None)
        c.optimizer_step(adam)
        model = self.load(torchscript.script(nn.Linear(2, 2)))
        c.model_set(model, "weight", c.state_get(c.optimizer_state(adam), "state.0.exp_avg"))
        plan = c.plan_from_model(model, [self.x], {})
        c.optimizer_step(adam)
        assert_same(c.plan_forward(plan, self.x), c.model_forward(model, self.x), **NEAR)

    def test_weights_without_a_version_are_packed_too(self):
        c = self.c
        model = self.load(torchscript.script(nn.Linear(2, 2)))
        c.scope_set_inference(True)
        weight = c.ones([2, 2])
        c.model_set(model, "weight", weight)
        plan = c.plan_from_model(model, [self.x], {})
        self.assertGreater(self.count(plan, "PACKED_BYTES"), 0)
        c.mul_scalar_(weight, 3)
        assert_same(c.plan_forward(plan, self.x), c.model_forward(model, self.x), **NEAR)

    def test_other_writes_cost_no_recording(self):
        network = Calls(lambda m, x: m.norm(m.linear(x)).relu_(), linear=nn.Linear(2, 2))
        network.norm = nn.BatchNorm1d(2)
        model = self.load(torchscript.trace(network.eval(), self.x))
        plan = self.c.plan_from_model(model, [self.x], {})
        others = [torch.zeros(1) for _ in range(5000)]
        self.c.call("_foreach_add_.Scalar", [others, 1.0])
        self.c.model_forward(model, self.x)
        self.assert_runs_as(plan, network, [self.x])
        self.assertEqual(self.count(plan, "RECORDINGS"), 1)
