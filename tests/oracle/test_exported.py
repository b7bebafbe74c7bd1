"""Exported programs: what they compute, and what they check of their inputs."""

import ast
import math
import random
import threading
import zipfile

import torch
from export_support import OLDER, ExportCase, edited, facts_of, feature, members_of, samples, zipped
from harness import Scope, TorchcError, assert_same, lib
from plan_support import NEAR

RANDOM = ("training", "stochastic_depth")
NARROW = {"rtol": 2e-2, "atol": 2e-2}


def register_accumulate():
    library = torch.library.Library("sample", "DEF")
    library.define("accumulate(Tensor(a!) total, Tensor x, float scale) -> Tensor")
    library.impl("accumulate", lambda total, x, scale: total.add_(x * scale).sum(), "CPU")
    return library


extension = register_accumulate()


def tolerance_for(path):
    return NARROW if path.name.startswith("regions") else {}


class Results(ExportCase):
    def programs(self):
        paths = [*samples("features").glob("*.pt2"), *OLDER.glob("*/*.pt2")]
        self.assertGreater(len(paths), 50)
        return sorted(path for path in paths if not path.name.startswith(RANDOM))

    def test_calls_equal_the_modules(self):
        for path in self.programs():
            with self.subTest(path):
                self.assert_calls_match(path, **tolerance_for(path))

    def test_plans_equal_the_modules(self):
        for path in self.programs():
            with self.subTest(path):
                self.assert_plan_matches(path, records_first=True, **tolerance_for(path))

    def test_those_with_no_state_and_no_branch_on_data_are_replayed(self):
        names = "perceptron sizes numbers nested fixed_arguments integer_argument derived_sizes "
        names += "guarded constants tied scanned mapped newer_operators recurrent evaluating"
        for name in names.split():
            for path in (feature(name), feature(f"{name}.core")):
                with self.subTest(path):
                    plan = self.assert_plan_matches(path, records_first=True)
                    self.assertEqual(self.count(plan, "EAGER_RUNS"), 0)

    def test_gradients_pass_through_branches_and_loops_but_not_no_grad(self):
        torch.set_grad_enabled(True)

        def branches(x, weight, bias):
            return (-(x @ weight.T + bias),)

        def loop(x, limit, weight, bias):
            for _ in range(limit):
                x = (x @ weight.T + bias).tanh()
            return None, x

        def regions(x, first_weight, first_bias, weight, bias):
            return (x @ weight.T + bias + (x @ first_weight.T + first_bias).detach(),)

        for function, position in ((branches, 0), (loop, 1), (regions, 0)):
            path = feature(function.__name__)
            model, args = self.c.model_load(path), facts_of(path)["calls"][0]["args"]
            self.c.model_set_requires_grad(model, True)
            parameters = self.c.model_parameters(model)
            losses = [
                result[position].square().sum()
                for result in (self.call(model, *args), function(*args, *parameters))
            ]
            gradients = [torch.autograd.grad(x, parameters, allow_unused=True) for x in losses]
            assert_same(*gradients, **NEAR)

    def test_a_loop_over_no_rows(self):
        state, rows = self.call(self.c.model_load(feature("scanned")), torch.zeros(0, 4))
        assert_same([state, rows], [torch.zeros(4), torch.zeros(0, 4)])

    def test_a_write_reaches_a_strided_input(self):
        for name in ("writes", "writes.core"):
            whole = torch.ones(4, 4)
            self.call(self.c.model_load(feature(name)), torch.ones(2, 4), whole[1:3])
            assert_same(whole, torch.tensor([1.0, 3, 3, 1])[:, None].expand(4, 4))

    def test_a_view_that_needs_a_copy_never_loses_a_write(self):
        cache = torch.ones(4, 2).T
        with self.fails("TORCH", "view size is not compatible.*in aten::view"):
            self.call(self.c.model_load(feature("writes")), torch.ones(2, 4), cache)
        self.call(self.c.model_load(feature("writes.core")), torch.ones(2, 4), cache)
        assert_same(cache, torch.full((2, 4), 3.0))

    def test_strides_that_the_graph_relies_on_are_restored(self):
        model, x = self.c.model_load(feature("windows")), torch.randn(3, 4)
        for same in (x, x.T.contiguous().T, torch.cat([x * 0, x])[3:]):
            assert_same(self.call(model, same), x[:, 1:3] * 2)

    def test_an_error_names_the_operator_and_its_module(self):
        with self.fails("[A-Z]+", 'index out of range.*\n  in aten::embedding.*module "0"'):
            self.call(self.c.model_load(feature("tied")), torch.tensor([9, 0]))

    def test_assertions_about_data_hold(self):
        with self.fails("RANGE", "assertion of the export.*<= 20"):
            self.call(self.c.model_load(feature("depends_on_data")), torch.ones(6, 4))

    def test_a_file_that_was_zipped_again(self):
        for path in (feature("constants"), *OLDER.glob("*/constants.pt2")):
            members = members_of(path)
            members = {f"copy/{name.removeprefix('constants/')}": members[name] for name in members}
            call = facts_of(path)["calls"][0]
            model = self.from_bytes(zipped(members, zipfile.ZIP_DEFLATED))
            assert_same(self.call(model, *call["args"]), call["result"], **NEAR)

    def test_many_threads(self):
        path = feature("newer_operators")
        model, calls, failures = self.c.model_load(path), facts_of(path)["calls"], []
        arguments = [lib.list("tch_values", list(map(self.c.value_in, x["args"]))) for x in calls]
        results = [[] for _ in range(4)]
        scopes = [Scope() for _ in results]

        def work(scope, mine):
            for i in range(40):
                mine.append(lib.tch_model_call(scope.s, model, b"forward", arguments[i % 2]))
            failures.append(lib.tch_scope_status(scope.s))

        threads = [threading.Thread(target=work, args=pair) for pair in zip(scopes, results)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(failures, [lib.TCH_OK] * 4)
        for scope, mine in zip(scopes, results):
            with scope:
                for i, result in enumerate(mine):
                    found = scope.python(scope.from_c("tch_value *", result))
                    assert_same(found, calls[i % 2]["result"], **NEAR)


class Inputs(ExportCase):
    def test_sizes_are_accepted_just_where_pytorch_accepts_them(self):
        for name in ("perceptron", "derived_sizes", "guarded", "nested"):
            model, verdicts = self.c.model_load(feature(name)), set()
            for call in facts_of(feature(name))["resized"]:
                try:
                    self.call(model, *call["args"], **call["kwargs"])
                    is_accepted = True
                except TorchcError as error:
                    self.assertRegex(str(error), "^TCH_ERR_RANGE: .*argument '")
                    is_accepted = False
                self.assertEqual(is_accepted, call["is_accepted"], (name, call))
                verdicts.add(is_accepted)
            self.assertEqual(verdicts, {True, False}, name)

    def test_each_rule_names_its_argument(self):
        z, no_guards = torch.zeros, lambda program: program.pop("guards_code")
        for name, arguments, status, text in (
            ("perceptron", [z(2, 4).double()], "TYPE", "'input' must be float32, not float64"),
            ("perceptron", [z(4)], "RANGE", r"'input' has the shape \[4\].*float32\[0..64, 4\]"),
            ("perceptron", [z(2, 5)], "RANGE", "size 1 of argument 'input' is 5.*fixed it at 4"),
            ("perceptron", [z(65, 4)], "RANGE", "size 0 of argument 'input' is 65.*at most 64"),
            ("perceptron", [3], "TYPE", "'input' must be Tensor, not int"),
            ("derived_sizes", [z(2), z(3), z(8)], "RANGE", "'x' is 2.*at least 3"),
            ("derived_sizes", [z(4), z(4), z(8)], "RANGE", "'y' is 4, but must be 5, since.*'x'"),
            ("derived_sizes", [z(4), z(5), z(10)], "RANGE", r"'z' is 10, but must be 4 \* n"),
            ("fixed_arguments", [z(2), 5], "RANGE", "'count' is 5, but the export fixed it at 3"),
            ("fixed_arguments", [z(2), 3, "x"], "RANGE", """'mode' is "x".*at "plain\""""),
            ("fixed_arguments", [z(2), 3, "plain", False], "RANGE", "'flag' is False"),
            ("integer_argument", [z(9), 10], "RANGE", "argument 'count' is 10.*at most 9"),
        ):
            with self.subTest(text), self.fails(status, text):
                self.call(self.from_bytes(edited(feature(name), no_guards)), *arguments)
        with self.fails("RANGE", r"""'x' is 5, which breaks the export's guard ".*% 3\) == 1"""):
            self.call(self.c.model_load(feature("guarded")), z(5), z(5))

    def test_nested_arguments_are_checked(self):
        model = self.c.model_load(feature("nested"))
        call = facts_of(feature("nested"))["calls"][0]
        (pair, named, box), kwargs = call["args"], call["kwargs"]
        turned = dict(reversed(list(box.items())))
        assert_same(self.call(model, pair, named, turned, **kwargs), call["result"], **NEAR)
        with self.fails("ARGUMENT", "argument 'box' lacks the key 'other'"):
            self.call(model, pair, named, {"inside": pair[0], "x": pair[0]}, **kwargs)
        with self.fails("TYPE", "argument 'pair'.*1 items"):
            self.call(model, (pair[0], [pair[0]] * 2), named, box, **kwargs)
        with self.fails("TYPE", r"""argument 'named\["a"\]' must be float32"""):
            self.call(model, pair, {**named, "a": torch.arange(3)}, box, **kwargs)

    def test_fixed_arguments_at_the_end_may_be_left_out(self):
        call = facts_of(feature("fixed_arguments"))["calls"][0]
        model = self.c.model_load(feature("fixed_arguments"))
        assert_same(self.call(model, call["args"][0]), call["result"], **NEAR)

    def test_a_plan_checks_each_new_shape(self):
        plan = self.assert_plan_matches(feature("guarded"))
        with self.fails("RANGE", "breaks the export's guard"):
            self.c.plan_run(plan, [torch.zeros(5)] * 2)

    def with_guards(self, *guards, name="guarded"):
        return self.from_bytes(edited(feature(name), lambda p: p.update(guards_code=guards)))

    def test_a_guard_that_is_not_understood_refuses_the_file(self):
        size = "L['x'].size()[0]"
        for guard in (
            f"frobnicate({size})",
            f"1 < {size} < 9",
            f"{size} ==",
            "L['x'].size()[1] == 1",
            "L['w'].size()[0] == 1",
            "L['x'].is_cuda",
            "L['x'] == 1",
            "G['limit'] > 3",
            "(" * 300 + size + ")" * 300,
            7,
        ):
            with (
                self.subTest(guard),
                self.fails("UNSUPPORTED", "guard that torchc cannot evaluate"),
            ):
                self.with_guards(guard)

    def test_guards_reach_strides_and_flat_arguments(self):
        guard = "L['flat_args'][1].stride()[0] == 1 and L['y'].storage_offset() == 0"
        model, x = self.with_guards(guard), torch.zeros(8)
        self.call(model, x[:4], x[:4])
        for y in (x[::2], x[4:]):
            with self.fails("RANGE", "argument 'y' is"):
                self.call(model, x[:4], y)

    def test_random_guards_mean_what_they_do_in_python(self):
        chance = random.Random(0)
        signs = ["+", "-", "*", "/", "//", "%", "<", "<=", "==", "!=", ">", "and", "or", "&", "|"]
        calls = ["abs", "math.floor", "math.ceil", "round", "int", "float"]

        def term(depth):
            if depth == 0:
                return chance.choice(["L['x'].size()[0]", "7", "2", "0", "3", "2.5", "1e2", "True"])
            a, b, c = (term(chance.randrange(depth)) for _ in range(3))
            forms = [f"{a} {chance.choice(signs)} {b}", f"({a} {chance.choice(signs)} {b})"] * 4
            forms += [f"-{a}", f"(not {a})", f"({a} if {b} else {c})", f"({a})**2", f"(({a}) << 2)"]
            forms += [f"max({a}, {b})", f"min({a}, {b}, {c})", f"{chance.choice(calls)}({a})"]
            return chance.choice(forms)

        x, checked = torch.zeros(5), 0
        while checked < 400:
            text = term(4)
            tree = ast.parse(text)
            if any(len(getattr(node, "ops", ())) > 1 for node in ast.walk(tree)):
                continue
            try:
                value = eval(text, {"L": {"x": x}, "math": math})
            except (TypeError, ValueError, ZeroDivisionError):
                value = None
            if value is not None and abs(value) > 2**53:
                continue
            checked += 1
            with self.subTest(text, value=value):
                guard = f"({text}) == {value!r}" if value is not None else f"({text}) or 1"
                if value is not None:
                    self.call(self.with_guards(guard), x, x)
                    guard = f"({text}) != {value!r}"
                with self.fails("RANGE", "breaks the export's guard"):
                    self.call(self.with_guards(guard), x, x)
