"""Exported programs that cannot run, are damaged, or pass a limit."""

import copy
import json
import pickle
import random

import torch
from export_support import (
    OLDER,
    ExportCase,
    edited,
    facts_of,
    feature,
    members_of,
    nodes_of,
    zipped,
)
from harness import TorchcError


def node(target, **inputs):
    arguments = [{"name": name, "arg": argument} for name, argument in inputs.items()]
    return {"target": f"torch.ops.{target}", "inputs": arguments, "outputs": []}


def with_nodes(*nodes):
    return edited(feature("perceptron"), lambda program: nodes_of(program).extend(nodes))


def places_in(value):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield value, key
        if isinstance(item, (dict, list)) and key != "metadata":
            yield from places_in(item)


INPUT = {"as_tensor": {"name": "input"}}


class Refusals(ExportCase):
    def assert_refused(self, content, status, text):
        with self.fails(status, text):
            self.from_bytes(content)

    def test_all_that_is_missing_is_listed_once(self):
        content = with_nodes(
            node("aten.of_the_future.default"),
            node("aten.of_the_future.default"),
            node("aten.relu.default", self=INPUT, leak={"as_float": 0.1}),
            node("aten.relu.default", self={"as_novelty": 1}),
            node("mine.fused.fast"),
            node("higher_order.flex_attention"),
            node("aten.add.int", a={"as_int": 1}, b={"as_int": 1}),
        )
        lines = (
            "needs 6 operators that cannot run here:",
            "  aten::of_the_future",
            '  aten::relu with this argument "leak"',
            '  aten::relu with this argument "self"',
            "  mine::fused.fast",
            "  higher_order::flex_attention",
            "  aten::add.int",
            ".*newer libtorch.*tch_load_library",
        )
        self.assert_refused(content, "UNSUPPORTED", "\n".join(lines))

    def test_an_argument_of_a_newer_pytorch_that_is_none_is_harmless(self):
        self.from_bytes(with_nodes(node("aten.relu.default", self=INPUT, leak={"as_none": True})))

    def test_operators_that_touch_files(self):
        name = {"as_string": str(self.folder / "made")}
        for each in (
            node("aten.from_file.default", filename=name, shared={"as_bool": True}),
            node("aten.save.default", item=INPUT, filename=name),
        ):
            self.assert_refused(with_nodes(each), "FORMAT", "reads or writes files")

    def test_no_pickle_is_executed(self):
        made = self.folder / "made"

        class Trap:
            def __reduce__(self):
                return open, (str(made), "w")

        def pickle_weight(index):
            index["config"]["0.bias"].update(use_pickle=True, path_name="trap")

        path = self.folder / "trap.pt2"
        path.write_bytes(edited(feature("perceptron"), pickle_weight, "weights_config.json"))
        torch.save(Trap(), self.folder / "trap")
        members = members_of(path)
        members["perceptron/data/weights/trap"] = (self.folder / "trap").read_bytes()
        members["perceptron/data/sample_inputs/model.pt"] = pickle.dumps(Trap())
        self.assert_refused(zipped(members), "FORMAT", "cannot read.*0.bias: a pickled object")
        self.assertFalse(made.exists())

    def test_other_versions_and_unfinished_files(self):
        def of_version(major):
            return edited(feature("perceptron"), lambda p: p["schema_version"].update(major=major))

        self.assert_refused(of_version(7), "FORMAT", "before 2.6")
        self.assert_refused(of_version(9), "FORMAT", "version 9 of torch.export's schema")
        members = members_of(feature("perceptron"))
        for ending, text in (
            ("model.json", "torch.export.save failed"),
            ("weights_config.json", "has no member"),
            ("weight_1", "has no member"),
        ):
            rest = {name: data for name, data in members.items() if not name.endswith(ending)}
            self.assert_refused(zipped(rest), "FORMAT", text)
        for data, text in ((b"", "fake or meta tensor"), (bytes(8), "reaches outside its data")):
            content = zipped({**members, "perceptron/data/weights/weight_0": data})
            self.assert_refused(content, "FORMAT", text)

    def test_limits(self):
        def deep_graph(program):
            graph = program["graph_module"]["graph"]
            inner = {"inputs": [], "outputs": [], "nodes": []}
            for _ in range(40):
                region = node("higher_order.cond", body={"as_graph": {"graph": inner}})
                inner = {"inputs": [], "outputs": [], "nodes": [region]}
            graph["nodes"] += inner["nodes"]

        def modules(*paths):
            return lambda p: p["graph_module"]["module_call_graph"].extend(
                {"fqn": x} for x in paths
            )

        def deep_result(program):
            spec = {"type": None, "context": None, "children_spec": []}
            for _ in range(70):
                spec = {"type": "builtins.list", "context": "null", "children_spec": [spec]}
            signature = program["graph_module"]["module_call_graph"][0]["signature"]
            signature["out_spec"] = json.dumps([1, spec])

        for edit, text in (
            (deep_graph, "more than 32 levels of graphs"),
            (modules("a." * 70 + "a"), "more than 64 levels of modules"),
            (modules(*(f"m{i}" for i in range(20001))), "more than 20000 members"),
            (modules("0.weight"), "have one name"),
            (deep_result, "more than 64 deep"),
        ):
            self.assert_refused(edited(feature("perceptron"), edit), "FORMAT", text)

    def test_a_name_from_the_file_stays_text(self):
        with self.assertRaises(TorchcError) as caught:
            self.from_bytes(with_nodes(node("aten.relu.default", **{"\x1b[2J": INPUT})))
        self.assertNotIn("\x1b", caught.exception.message)

    def test_any_one_change_to_the_json_gives_an_error_or_a_result(self):
        chance = random.Random(0)
        names = ("nested", "branches", "scanned", "mapped", "regions", "training", "writes.core")
        paths = [*map(feature, names), OLDER / "2.8/constants.pt2"]
        outcomes = set()
        for path in paths:
            call = facts_of(path)["calls"][0]

            def change(program):
                places = list(places_in(program))
                (owner, key), (other, other_key) = chance.choice(places), chance.choice(places)
                odd = chance.choice([None, -1, 0, 1, "", "x", [], {}, 1.5, True])
                owner[key] = chance.choice([odd, copy.deepcopy(other[other_key])])
                if chance.random() < 0.2:
                    del owner[key]

            for _ in range(150):
                try:
                    model = self.from_bytes(edited(path, change))
                    self.call(model, *copy.deepcopy(call["args"]), **call["kwargs"])
                    outcomes.add("result")
                except TorchcError as error:
                    outcomes.add(error.status)
        self.assertGreaterEqual(outcomes, {"result", "TCH_ERR_FORMAT", "TCH_ERR_UNSUPPORTED"})
