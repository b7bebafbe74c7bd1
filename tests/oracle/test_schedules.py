"""Exported programs are scheduled for each new shape, share their weights, and keep state."""

import re
import threading

import torch
from export_support import ExportCase, edited, facts_of, feature, members_of, nodes_of, samples
from harness import Scope, assert_same, lib
from plan_support import NEAR


def sample(name):
    return samples("schedules") / f"{name}.pt2"


class ScheduleCase(ExportCase):
    def plan_of(self, name, **options):
        self.model = self.c.model_load(sample(name))
        return self.c.plan_from_model(self.model, None, options)

    def counts(self, plan, *names):
        return [self.count(plan, name) for name in names]


class Results(ScheduleCase):
    def test_each_new_shape_runs_on_kernels_at_once(self):
        paths = sorted(samples("schedules").glob("kernels_*.pt2"))
        self.assertGreaterEqual(len(paths), 12)
        for path in paths:
            with self.subTest(path.name):
                plan = self.assert_plan_matches(path)
                self.assert_planned(plan, facts_of(path)["calls"][-1]["args"])

    def test_operators_without_kernels_are_steps(self):
        plan = self.assert_plan_matches(sample("fallbacks"))
        self.assertEqual(self.counts(plan, "EAGER_RUNS", "FALLBACKS"), [0, 5])
        plan = self.assert_plan_matches(sample("fallbacks_sequences"))
        self.assertEqual(self.counts(plan, "EAGER_RUNS", "FALLBACKS"), [0, 1])

    def test_an_einsum_that_returns_a_view_is_not_taken_for_a_copy(self):
        self.assert_plan_matches(sample("einsum_view"))

    def test_a_bad_equation_gets_libtorchs_error(self):
        arguments = facts_of(sample("kernels_einsum"))["calls"][0]["args"]
        for equation in (
            *("bid->bij", "bid,bjd,k->bij", "bi,bjd->bij", "bidk,bjd->bij", "bid,bid->bid"),
            *("bid,bjd->bii", "bid,bjd->biz", "b1d,bjd->bj", "b......,bjd->bj", "bid,bjd-bij"),
            *("bid,bjd->b->j", "bid,bjd->b..j", "bbd,bjd->bj", "bid,béd->bi", ""),
        ):

            def edit(program, equation=equation):
                node = next(node for node in nodes_of(program) if "einsum" in node["target"])
                node["inputs"][0]["arg"]["as_string"] = equation

            with self.subTest(equation):
                model = self.from_bytes(edited(sample("kernels_einsum"), edit))
                with self.fails("TORCH", "einsum"):
                    self.c.plan_run(self.c.plan_from_model(model, None, {}), arguments)

    def test_random_programs_with_state(self):
        paths, planned = sorted(samples("schedules").glob("random_*.pt2")), 0
        for path in paths:
            with self.subTest(path.name):
                is_planned = self.count(self.assert_plan_matches(path), "EAGER_RUNS") == 0
                planned += is_planned
                # A write could tell whether one of these made a copy, which depends on strides.
                graph = next(x for name, x in members_of(path).items() if "model.json" in name)
                self.assertTrue(is_planned or re.search(rb"reshape|flatten|contiguous\.", graph))
        self.assertGreater(planned, len(paths) // 2)

    def test_bad_values_get_libtorchs_errors(self):
        plan = self.plan_of("kernels_indexing")
        with self.fails("(TORCH|RANGE)", "out of (bounds|range)"):
            self.c.plan_run(plan, [torch.randn(5, 4, 3), torch.full((3, 2), 9)])
        with self.fails("RANGE", "argument 'x'"):
            self.c.plan_run(plan, [torch.randn(5, 4, 2), torch.zeros(3, 2).long()])

    def test_a_weight_of_the_wrong_shape_is_an_error(self):
        weights = {
            "kernels_images": "conv.weight conv.bias up.weight norm.running_var slopes.weight",
            "kernels_recurrent": "lstm.weight_ih_l1 lstm.bias_hh_l1_reverse gru.weight_hh_l0 "
            "tanh.bias_ih_l0 lstm_cell.bias_hh gru_cell.weight_hh rnn_cell.weight_ih",
            "fallbacks_sequences": "lstm.weight_hr_l1",
        }
        for program, names in weights.items():
            plan, arguments = self.plan_of(program), facts_of(sample(program))["calls"][0]["args"]
            for name in names.split():
                with self.subTest(name):
                    right = self.c.python(self.c.model_get(self.model, name))
                    self.c.model_set(self.model, name, torch.cat([right, right[:1]]))
                    with self.fails("TORCH" if "images" in program else "(TORCH|ARGUMENT)", ""):
                        self.c.plan_run(plan, arguments)
                    self.c.model_set(self.model, name, right)


class Weights(ScheduleCase):
    def test_shapes_share_them_and_follow_their_changes(self):
        c, model = self.c, self.c.model_load(feature("perceptron"))
        plan = c.plan_from_model(model, [torch.randn(20, 4)], {"max_shapes": 4})
        packed, weight = self.count(plan, "PACKED_BYTES"), c.model_parameters(model)[0]
        changes = {
            30: lambda: c.mul_scalar_(weight.data, 2),
            40: lambda: c.model_set(model, "2.bias", torch.randn(3)),
            50: lambda: c.tensor_data(weight),
            55: lambda: weight.data.neg_(),
        }
        for rows in range(21, 60):
            changes.get(rows, lambda: None)()
            x = torch.randn(rows, 4)
            assert_same(c.plan_forward(plan, x), c.model_forward(model, x), **NEAR)
            if rows < 50:
                self.assertEqual(self.count(plan, "PACKED_BYTES"), packed)
        self.assertEqual(self.counts(plan, "EAGER_RUNS", "SHAPES"), [0, 4])

    def test_constants_of_old_shapes_give_way(self):
        plan, before = self.plan_of("kernels_table"), lib.tch_memory_total_bytes()
        for rows in range(100, 140):
            with Scope() as c:
                c.plan_forward(plan, torch.randn(rows, 1))
        # They would take 300 MB in all.
        self.assertLess(lib.tch_memory_total_bytes() - before, 100 << 20)
        self.assertEqual(self.count(plan, "EAGER_RUNS"), 0)

    def test_memory_of_old_shapes_is_not_kept_for_reuse(self):
        plan = self.plan_of("kernels_table")
        self.c.plan_run(plan, [torch.randn(100, 1)])
        before = lib.tch_memory_total_bytes()
        lib.tch_memory_trim()
        self.c.plan_forget(plan)
        self.assertLess(lib.tch_memory_trim(), (before - lib.tch_memory_total_bytes()) / 2)

    def test_outgrown_workspaces_are_not_kept_for_reuse(self):
        model = self.c.model_load(feature("perceptron"))
        for name, shape in {
            "0.weight": (8192, 4),
            "0.bias": (8192,),
            "2.weight": (3, 8192),
        }.items():
            self.c.model_set(model, name, torch.randn(shape))
        plan = self.c.plan_from_model(model, [torch.randn(2, 4)], {})
        lib.tch_memory_trim()
        for rows in range(8, 65, 4):
            self.c.plan_run(plan, [torch.randn(rows, 4)])
        # The last one takes over 2 MiB, and the others 10 together.
        self.assertLess(lib.tch_memory_trim(), 2 << 20)

    def test_threads_bring_new_shapes_at_once(self):
        model, wrong = self.c.model_load(feature("perceptron")), []
        plan = self.c.plan_from_model(model, [torch.randn(2, 4)], {"max_shapes": 8})
        x = self.c.tensor_in(torch.randn(64, 4))
        expected = lib.tch_model_forward(self.c.s, model, x)

        def work(first):
            with Scope() as c:
                for rows in range(first, 64):
                    found = lib.tch_plan_forward(c.s, plan, lib.tch_narrow(c.s, x, 0, 0, rows))
                    error = lib.tch_dist(c.s, found, lib.tch_narrow(c.s, expected, 0, 0, rows))
                    if not lib.tch_tensor_item(c.s, error) < 1e-4:
                        wrong.append(rows)

        threads = [threading.Thread(target=work, args=(1 + 9 * i,)) for i in range(4)]
        for action in threading.Thread.start, threading.Thread.join:
            list(map(action, threads))
        self.assertEqual(wrong, [])

    def test_the_description_has_totals(self):
        text = self.c.plan_describe(self.plan_of("kernels_cache"), [torch.tensor([1, 2])])
        self.assertRegex(text, r"\nattention +1 +[\d.]+ +\d+% +[\d.]+ GFLOP/s\n")
        self.assertRegex(text, r"\nscatter +2 +[\d.]+ +\d+% +[\d.]+ GB/s\n")


class State(ScheduleCase):
    def setUp(self):
        super().setUp()
        self.calls = facts_of(sample("kernels_cache"))["calls"]

    def assert_continues(self, plan, calls):
        for call in calls:
            assert_same(self.c.plan_run(plan, call["args"]), [call["result"]], **NEAR)

    def length_in(self, plan):
        return self.c.state_get(self.c.plan_state(plan), "length").item()

    def test_forks_are_apart_and_can_be_copied_and_reset(self):
        for name in "kernels_cache", "kernels_cache.core":
            c, plan = self.c, self.plan_of(name)
            first, second = c.plan_fork(plan), c.plan_fork(plan)
            self.assert_continues(first, self.calls[:2])
            copy = c.plan_fork(first)
            self.assert_continues(second, self.calls)
            for each in first, copy:
                self.assert_continues(each, self.calls[2:])
            self.assertEqual([self.length_in(each) for each in (plan, first, copy)], [0, 9, 9])
            self.assert_continues(plan, self.calls[:1])
            self.assertEqual(c.python(c.model_get(self.model, "length")), 3)
            for each in plan, copy:
                c.plan_reset_state(each)
                self.assert_continues(each, self.calls)
            self.assertEqual(self.counts(copy, "RECORDINGS", "EAGER_RUNS"), [3, 0])

    def test_a_fork_that_runs_eagerly_keeps_to_its_own_state(self):
        plan = self.plan_of("kernels_cache")
        fork = self.c.plan_fork(plan)
        self.c.scope_set_autocast(torch.bfloat16)
        with self.fails("TORCH", "scalar type|dtype"):
            self.c.plan_run(fork, self.calls[0]["args"])
        self.c.scope_set_autocast(None)
        self.assert_continues(fork, self.calls[:1])
        keys = self.c.state_get(self.c.plan_state(fork), "keys")
        keys.set_(keys.t().contiguous().t())
        self.assert_continues(fork, self.calls[1:])
        self.assertEqual([self.length_in(plan), self.count(fork, "EAGER_RUNS")], [0, 3])

    def test_it_is_only_what_is_written(self):
        state = self.c.plan_state(self.plan_of("kernels_region"))
        self.assertEqual(self.c.state_names(state), ["last"])

    def test_describing_changes_nothing(self):
        plan = self.plan_of("kernels_cache")
        self.c.plan_describe(plan, self.calls[0]["args"])
        self.assert_continues(plan, self.calls)

    def test_an_error_leaves_it_whole_or_unusable(self):
        c, plan = self.c, self.plan_of("kernels_cache")
        self.assert_continues(plan, self.calls[:2])
        for tokens in torch.tensor([1, 99]), torch.ones(13).long():
            with self.fails("(TORCH|RANGE)", "out of (bounds|range)"):
                c.plan_run(plan, [tokens])
        self.assert_continues(plan, self.calls[2:])

        plan = self.plan_of("kernels_cache")
        # State that is not contiguous makes the run eager.
        c.model_set(self.model, "values", torch.zeros(4, 2).t())
        with self.fails("(TORCH|RANGE)", "out of (bounds|range)"):
            c.plan_run(plan, self.calls[0]["args"])
        for refused in lambda: c.plan_run(plan, self.calls[0]["args"]), lambda: c.plan_fork(plan):
            with self.fails("ARGUMENT", "half written"):
                refused()
        c.model_set(self.model, "values", torch.ones(16, 4))
        c.plan_reset_state(plan)
        self.assert_continues(plan, self.calls)

    def test_a_replay_that_fails_after_a_write_is_unusable(self):
        plan = self.plan_of("kernels_late_error")
        with self.fails("RANGE", "index met an index out of range"):
            self.c.plan_run(plan, [torch.tensor([0, 7])])
        with self.fails("ARGUMENT", "half written"):
            self.c.plan_run(plan, [torch.tensor([0, 1])])

    def test_an_input_is_written_however_it_lies(self):
        call = facts_of(sample("kernels_filter"))["calls"][0]
        samples_in, total = call["args"]
        spaced = torch.stack([total, total], 1)[:, 0]
        self.c.plan_run(self.plan_of("kernels_filter"), [samples_in, spaced])
        assert_same(spaced, call["args_after"][1], **NEAR)

        plan, ours, theirs = self.plan_of("kernels_filter"), samples_in.clone(), samples_in.clone()
        found = self.c.plan_run(plan, [ours, ours[0, :3]])
        expected = self.call(self.c.model_load(sample("kernels_filter")), theirs, theirs[0, :3])
        assert_same([*found, ours], [expected, theirs], **NEAR)
