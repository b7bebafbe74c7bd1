"""TorchScript, modules and callbacks that write their buffers or inputs are recorded and forked."""

import copy
import ctypes
import random
import threading

import torch
import torchscript
from harness import Scope, assert_same, lib
from plan_support import NEAR, Calls, PlanCase
from torch import nn


class Cache(nn.Module):
    """Attention over all the tokens so far."""

    def __init__(self):
        super().__init__()
        self.embed, self.project = nn.Embedding(10, 4), nn.Linear(4, 4)
        self.register_buffer("keys", torch.zeros(12, 4))
        self.register_buffer("length", torch.tensor(0))
        self.register_buffer("places", torch.arange(12))

    def forward(self, tokens):
        x = self.embed(tokens)
        at = self.length + torch.arange(tokens.size(0))
        self.keys.index_copy_(0, at, self.project(x))
        self.length.add_(tokens.size(0))
        scores = (x @ self.keys.t()).masked_fill(self.places > at[:, None], -1e9)
        return scores.softmax(-1) @ self.keys


class Buffers(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(3))
        self.register_buffer("other", torch.ones(3))


class ReturnsItsState(Buffers):
    def forward(self, x):
        before = torch.cat([self.total, x])
        self.total[1:].add_(x.mul_(2)[:2])
        return before, self.total, x


class WritesByShape(Buffers):
    def forward(self, x):
        if x.dim() == 1:
            self.total.add_(x)
        elif x.dim() == 2:
            self.other.add_(x[0])
        return x + self.total * self.other


class SelectsAfterAWrite(Buffers):
    def forward(self, x):
        self.total.add_(x)
        return self.total + torch.where(x > 0)[0].size(0)


class IndexesAfterAWrite(Buffers):
    def forward(self, at):
        self.total.add_(1)
        return self.total[at]


class BranchesOnItsState(Buffers):
    def forward(self, x):
        y = x * 2 if self.total[0] > 0 else x
        self.total.add_(x)
        return y


def random_steps(seed):
    """A function that reads and writes two buffers and its input, through views of all kinds."""
    draw = random.Random(seed)
    views = [lambda t: t, torch.t, lambda t: t[1:3], lambda t: t[:, ::2], lambda t: t[2]]
    writes = [
        lambda t, u: t.add_(u.clone()),
        lambda t, u: t.copy_(u.tanh()),
        lambda t, u: t.mul_(u.sigmoid()),
        lambda t, u: t.fill_(0.5),
        lambda t, u: t.relu_(),
    ]
    makers = [lambda t, u: t + u, lambda t, u: (t @ u).tanh(), lambda t, u: t.clone()]
    steps = [
        (draw.choice(writes), draw.choice(views), draw.choice(makers), draw.sample(range(60), 4))
        for _ in range(6)
    ]

    def run(m, x):
        known = [m.a, m.b, x]
        for write, view, make, picks in steps:
            t, u, v, w = (known[pick % len(known)] for pick in picks)
            known.append(make(t, u))
            write(view(v), view(w))
        return known[-1], known[-2] * m.a

    module = Calls(run)
    for name in "ab":
        module.register_buffer(name, torch.randn(4, 4))
    return module


class StateCase(PlanCase):
    def plan_of(self, module, example):
        """Also returns a copy of the module, for PyTorch to run."""
        self.model = self.load(torchscript.script(module))
        return self.c.plan_from_model(self.model, [example], {}), copy.deepcopy(module)

    def assert_follows(self, plan, twin, inputs):
        for x in inputs:
            ours, theirs = x.clone(), x.clone()
            found, expected = self.c.plan_run(plan, [ours]), twin(theirs)
            expected = list(expected) if isinstance(expected, tuple) else [expected]
            assert_same([*found, ours], [*expected, theirs], **NEAR)

    def state_of(self, plan):
        return self.state_dict(self.c.plan_state(plan))


TOKENS = [torch.tensor(tokens) for tokens in ([1, 2], [3, 4], [5], [6], [7, 8, 9])]
VECTORS = [torch.tensor(v) for v in ([1.0, 2, 3], [-1.0, -2, 0.5], [2.0, -3, 4])]


class Scripts(StateCase):
    def test_a_cache_runs_on_kernels_and_planning_leaves_it_alone(self):
        plan, twin = self.plan_of(Cache(), TOKENS[0])
        self.c.plan_describe(plan, [TOKENS[2]])
        length = self.c.python(self.c.model_get(self.model, "length"))
        self.assertEqual((length.item(), length._version), (0, 0))
        self.assert_follows(plan, twin, TOKENS[:4])
        self.assert_planned(plan, TOKENS[:1])
        assert_same(self.state_of(plan), {"keys": twin.keys, "length": twin.length}, **NEAR)
        self.assertEqual(length.item(), 6)

    def test_written_inputs_and_returned_state(self):
        plan, twin = self.plan_of(ReturnsItsState(), VECTORS[0].clone())
        self.assert_follows(plan, twin, VECTORS)
        self.assert_planned(plan, VECTORS[:1])
        ours, theirs = torch.ones(3, 2), torch.ones(3, 2)
        assert_same([*self.c.plan_run(plan, [ours[:, 0]]), ours], [*twin(theirs[:, 0]), theirs])

    def test_random_programs(self):
        for seed in range(60):
            with self.subTest(seed=seed):
                twin = random_steps(seed)
                traced = torchscript.trace(twin, torch.randn(4, 4), check_trace=False)
                plan = self.c.plan_from_model(self.load(traced), [torch.randn(4, 4)], {})
                for each, module in (self.c.plan_fork(plan), copy.deepcopy(twin)), (plan, twin):
                    self.assert_follows(each, module, torch.randn(3, 4, 4))
                self.assertEqual(self.count(plan, "EAGER_RUNS"), 0)

    def test_forks_are_apart_and_can_be_copied_and_reset(self):
        c = self.c
        plan, fresh = self.plan_of(Cache(), TOKENS[0])
        first, twin = c.plan_fork(plan), copy.deepcopy(fresh)
        self.assert_follows(first, twin, TOKENS[:2])
        branch = c.plan_fork(first)
        self.assert_follows(branch, copy.deepcopy(twin), TOKENS[::-1][:3])
        self.assert_follows(first, twin, TOKENS[2:])
        self.assertEqual([self.state_of(p)["length"] for p in (plan, first, branch)], [0, 9, 9])
        for each in plan, plan, branch:
            c.plan_reset_state(each)
            self.assert_follows(each, copy.deepcopy(fresh), TOKENS)
        self.assertEqual((self.count(plan, "RECORDINGS"), self.count(plan, "EAGER_RUNS")), (3, 0))

    def test_forks_record_and_run_at_the_same_time(self):
        plan, twin = self.plan_of(Cache(), TOKENS[0])
        plans = [plan] + [self.c.plan_fork(plan) for _ in range(3)]
        inputs = [self.c.tensor_in(tokens) for tokens in TOKENS]

        def work(each):
            with Scope() as c:
                for tokens in inputs:
                    lib.tch_plan_forward(c.s, each, tokens)

        threads = [threading.Thread(target=work, args=(each,)) for each in plans]
        for action in threading.Thread.start, threading.Thread.join:
            list(map(action, threads))
        list(map(twin, TOKENS))
        assert_same([self.state_of(each)["keys"] for each in plans], [twin.keys] * 4, **NEAR)

    def test_state_that_only_some_shapes_write(self):
        c, inputs = self.c, [torch.randn([2] * rank + [3]) for rank in (2, 0, 2, 1, 2, 0)]
        plan, twin = self.plan_of(WritesByShape(), inputs[0])
        c.plan_describe(plan, [inputs[1]])
        early = c.plan_fork(plan)
        self.assert_follows(early, copy.deepcopy(twin), inputs[:3])
        with self.fails("UNSUPPORTED", "state that was not there when the fork was made"):
            c.plan_run(early, [inputs[3]])
        self.assert_follows(c.plan_fork(plan), copy.deepcopy(twin), inputs)
        self.assert_follows(plan, twin, inputs)

    def test_a_buffer_that_is_replaced(self):
        c = self.c
        plan, twin = self.plan_of(ReturnsItsState(), VECTORS[0].clone())
        for _ in range(3):
            twin.total = torch.randn(3)
            c.model_set(self.model, "total", twin.total.clone())
            self.assert_follows(plan, twin, VECTORS)
        assert_same(self.state_of(plan), {"total": twin.total}, **NEAR)
        c.plan_reset_state(plan)
        assert_same(c.python(c.model_get(self.model, "total")), torch.zeros(3))

    def test_a_shape_that_follows_values_undoes_the_writes(self):
        plan, twin = self.plan_of(SelectsAfterAWrite(), VECTORS[0])
        self.assert_follows(plan, twin, VECTORS)
        assert_same(self.c.python(self.c.model_get(self.model, "total")), twin.total)

    def test_an_error_leaves_the_state_whole_or_unusable(self):
        c = self.c
        plan, twin = self.plan_of(Cache(), TOKENS[0])
        for each in c.plan_fork(plan), plan:
            module = copy.deepcopy(twin)
            with self.fails("RANGE", "out of range"):
                c.plan_run(each, [torch.tensor([1, 99])])
            self.assert_follows(each, module, [*TOKENS, TOKENS[0]])
            with self.fails("RANGE", "out of range"):
                c.plan_run(each, TOKENS[1:2])
            assert_same(self.state_of(each)["keys"], module.keys, **NEAR)

        plan, twin = self.plan_of(IndexesAfterAWrite(), torch.tensor([0]))
        for each, bad in (c.plan_fork(plan), [7]), (plan, [7]), (plan, [7, 7]):
            with self.fails("(TORCH|RANGE)", "out of (bounds|range)"):
                c.plan_run(each, [torch.tensor(bad)])
            with self.fails("ARGUMENT", "half written"):
                c.plan_run(each, [torch.tensor([0])])
            c.plan_reset_state(each)
            self.assert_follows(each, copy.deepcopy(twin), [torch.tensor([1])])

    def test_a_program_that_never_asks_for_the_state_goes_on_after_an_error(self):
        plan, twin = self.plan_of(IndexesAfterAWrite(), torch.tensor([7]))
        for _ in range(2):
            with self.fails("(TORCH|RANGE)", "out of (bounds|range)"):
                self.c.plan_run(plan, [torch.tensor([7])])
            twin.total += 1
            self.assert_follows(plan, twin, [torch.tensor([1])])
        with self.fails("ARGUMENT", "half written"):
            self.c.plan_fork(plan)

    def test_what_runs_eagerly_cannot_be_forked(self):
        plan, twin = self.plan_of(BranchesOnItsState(), VECTORS[0])
        self.assert_follows(plan, twin, VECTORS)
        with self.fails("ARGUMENT", "not known until it has been recorded"):
            self.c.plan_fork(plan)
        plan, _ = self.plan_of(ReturnsItsState(), VECTORS[0].clone())
        with self.fails("UNSUPPORTED", "cannot run eagerly.*not contiguous"):
            self.c.plan_run(self.c.plan_fork(plan), [torch.ones(3, 2)[:, 0]])


class ModulesAndCallbacks(StateCase):
    def test_a_batch_norm_trains_and_is_then_folded(self):
        c, x = self.c, torch.randn(8, 3)
        net = c.nn_sequential([c.nn_linear(3, 5, None), c.nn_batch_norm1d(5, None)])
        twin = c.module_clone(net)
        plan = c.plan_from_module(net, [x], {})
        self.assert_follows(plan, lambda x: c.module_forward(twin, x), torch.randn(3, 8, 3))
        assert_same(*(self.state_dict(c.module_state(each)) for each in (net, twin)), **NEAR)
        for each in net, twin:
            c.module_set_training(each, False)
        self.assert_follows(plan, lambda x: c.module_forward(twin, x), [x])
        self.assert_planned(plan, [x])
        self.assertEqual(self.count(plan, "STEPS"), 1)
        names = ["1.num_batches_tracked", "1.running_mean", "1.running_var"]
        self.assertEqual(sorted(self.state_of(plan)), names)

    def plan_callback(self, function):
        @lib.tch_plan_callback
        def callback(s, inputs, outputs, context):
            first_of = ctypes.c_void_p.from_address
            first_of(outputs).value = function(s, first_of(inputs.data).value)
            return True

        self.callback = callback
        return self.c.plan_from_callback(VECTORS[:1], 1, {}, callback, None, lib.tch_destructor())

    def test_a_callbacks_state_is_numbered(self):
        total = torch.zeros(3)
        handle = self.c.tensor_in(total)
        plan = self.plan_callback(lambda s, x: lib.tch_add_(s, handle, x))
        for each in self.c.plan_fork(plan), plan:
            assert_same(total, torch.zeros(3))
            self.assert_follows(each, torch.zeros(3).add_, VECTORS)
            assert_same(self.state_of(each), {"0": sum(VECTORS)})
        self.assert_planned(plan, VECTORS[:1])

    def test_a_callback_that_reads_its_state_runs_eagerly(self):
        handle, seen = self.c.tensor_in(torch.zeros(())), []

        def count(s, x):
            seen.append(lib.tch_tensor_item(s, handle))
            lib.tch_add_(s, handle, lib.tch_sum(s, x))
            return x

        plan = self.plan_callback(count)
        seen.clear()
        self.assert_follows(plan, lambda x: x, VECTORS)
        self.assertEqual(seen, [0, 6, 3.5])
