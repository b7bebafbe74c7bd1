"""Walking exported graphs: running one node by node must give PyTorch's results and shapes."""

import functools
import math
import operator
import re
import subprocess

from export_support import OLDER, ExportCase, edited, facts_of, feature, nodes_of
from harness import BUILD, SOURCE, assert_same, enumerator, lib
from plan_support import NEAR, tensors_in

TORCH = {"sym_max": max, "sym_min": min, "sym_float": float, "_sym_sqrt": math.sqrt}
PYTHON = {"_operator": vars(operator), "math": vars(math), "torch": TORCH}


class Walk:
    """Runs a graph through nothing but its public description, and checks each shape on the way."""

    def __init__(self, case, graph, symbols):
        self.case, self.c, self.graph, self.symbols = case, case.c, graph, symbols
        self.values = {}

    def read(self, value):
        kind = self.c.graph_value_kind(self.graph, value)
        if kind == lib.TCH_GRAPH_CONSTANT:
            return self.c.python(self.c.graph_value_constant(self.graph, value))
        if kind == lib.TCH_GRAPH_LIST:
            return [self.read(item) for item in self.c.graph_value_items(self.graph, value)]
        if kind == lib.TCH_GRAPH_SUBGRAPH:
            return Walk(self.case, self.c.graph_value_subgraph(self.graph, value), self.symbols).run
        return self.values[value]

    def define(self, values, results):
        for value, result in zip(values, results):
            self.values[value] = result
            if self.c.graph_value_kind(self.graph, value) != lib.TCH_GRAPH_TENSOR:
                continue
            dtype = self.c.graph_value_dtype(self.graph, value)
            self.case.assertEqual(dtype, enumerator("tch_dtype", result.dtype))
            formulas = self.c.graph_value_formulas(self.graph, value)
            for formula, size in zip(formulas, result.shape):
                if formula.isidentifier():
                    self.symbols.setdefault(formula, size)
            sizes = [eval(formula, {"math": math}, self.symbols) for formula in formulas]
            self.case.assertEqual(sizes, list(result.shape))
            fixed = [size if text.isdigit() else -1 for text, size in zip(formulas, sizes)]
            self.case.assertEqual(self.c.graph_value_shape(self.graph, value), fixed)

    def call(self, name, keywords, arguments):
        space, _, function = name.rpartition(".")
        if name == "higher_order::cond":
            return arguments[1 if arguments[0] else 2](*arguments[3])
        if space in PYTHON:
            return PYTHON[space][function](*arguments)
        # libtorch 1.13 lacks these.
        if name == "aten::sym_size.int":
            return arguments[0].size(arguments[1])
        if name.startswith("aten::_assert"):
            return None
        if function == "Tensor" and not hasattr(arguments[1], "shape"):
            name = space
        return self.c.python(self.c.call_with(name, arguments, keywords))

    def run(self, *inputs):
        c, g = self.c, self.graph
        self.define(c.graph_inputs(g), inputs)
        for node in range(c.graph_node_count(g)):
            arguments = [self.read(value) for value in c.graph_node_inputs(g, node)]
            name = c.graph_node_operator(g, node)
            result = self.call(name, c.graph_node_input_names(g, node), arguments)
            results = result if isinstance(result, (list, tuple)) else [result]
            self.define(c.graph_node_outputs(g, node), results)
        return [self.read(value) for value in c.graph_outputs(g)]


class Graphs(ExportCase):
    def graph_of(self, path):
        return self.c.model_graph(self.c.model_load(path))

    def test_walking_gives_pytorchs_results_and_shapes(self):
        paths = [feature(name) for name in ("perceptron", "sizes", "windows", "branches", "tied")]
        for path in [*paths, OLDER / "2.6/branches.core.pt2", OLDER / "2.8/constants.pt2"]:
            model = self.c.model_load(path)
            graph = self.c.model_graph(model)
            weights = [self.c.graph_value_weight(graph, v) for v in self.c.graph_inputs(graph)]
            weights = [self.c.python(self.c.model_get(model, name)) for name in weights if name]
            for call in facts_of(path)["calls"]:
                with self.subTest(path.name):
                    results = Walk(self, graph, {}).run(*weights, *call["args"])
                    assert_same(tensors_in(results), tensors_in(call["result"]), **NEAR)

    def leaves(self, graph, values):
        for value in values:
            yield value
            if self.c.graph_value_kind(graph, value) == lib.TCH_GRAPH_LIST:
                yield from self.leaves(graph, self.c.graph_value_items(graph, value))

    def test_users_and_producers_agree_with_the_nodes(self):
        c = self.c
        for g in map(self.graph_of, map(feature, ("sizes", "recurrent", "scanned"))):
            nodes = range(c.graph_node_count(g))
            read = [set(self.leaves(g, c.graph_node_inputs(g, node))) for node in nodes]
            made = {value: node for node in nodes for value in c.graph_node_outputs(g, node)}
            for value in range(c.graph_value_count(g)):
                users = [node for node in nodes if value in read[node]]
                self.assertEqual(c.graph_value_users(g, value), users)
                self.assertEqual(c.graph_value_producer(g, value), made.get(value, -1))

    def test_names_modules_and_mistakes(self):
        c, g = self.c, self.graph_of(OLDER / "2.6/branches.pt2")
        weight, _, x = c.graph_inputs(g)
        self.assertEqual(c.graph_value_weight(g, weight), "layer.weight")
        self.assertEqual(c.graph_value_name(g, weight), "p_layer_weight")
        self.assertEqual(c.graph_value_str(g, x), "x: float32[s0, 4]")
        operators = [c.graph_node_operator(g, node) for node in range(c.graph_node_count(g))]
        _, branch, _, operands = c.graph_node_inputs(g, operators.index("higher_order::cond"))
        self.assertEqual(c.graph_value_name(g, branch), "true_graph_0")
        for status, text, function, number in (
            ("TYPE", "is a subgraph, not a tensor", c.graph_value_shape, branch),
            ("TYPE", "is a tensor, not a constant", c.graph_value_constant, operands),
            ("RANGE", f"no node -1 in a graph with {len(operators)}", c.graph_node_inputs, -1),
            ("RANGE", "no value", c.graph_value_kind, c.graph_value_count(g)),
        ):
            with self.fails(status, text):
                function(g, number)
        with self.fails("UNSUPPORTED", "torch.export"):
            c.model_graph(c.model_compile("def forward(self, x):\n  return x"))

        model = c.model_load(feature("perceptron"))
        g = c.model_graph(model)
        for value in filter(functools.partial(c.graph_value_weight, g), c.graph_inputs(g)):
            module = c.graph_node_module(g, c.graph_value_users(g, value)[0])
            self.assertEqual(module, c.graph_value_weight(g, value).rpartition(".")[0])

    def test_a_subgraph_outlives_its_graph_and_model(self):
        model = self.c.model_load(feature("scanned"))
        g = self.c.model_graph(model)
        kinds = [self.c.graph_value_kind(g, value) for value in range(self.c.graph_value_count(g))]
        body = self.c.graph_value_subgraph(g, kinds.index(lib.TCH_GRAPH_SUBGRAPH))
        self.c.drop(model), self.c.drop(g)
        operators = [
            self.c.graph_node_operator(body, n) for n in range(self.c.graph_node_count(body))
        ]
        self.assertIn("aten::linear.default", operators)

    def test_formulas_keep_their_meaning(self):
        s, t = "Symbol('s0', positive=True, integer=True)", "Symbol('u1', integer=True)"
        formulas = {
            f"Add(Mul(Integer(2), {s}), Integer(-1))": "2*s0 - 1",
            f"Mul(Integer(5), FloorDiv(Add({s}, {t}), Integer(2)))": "5*((s0 + u1)//2)",
            f"Add({t}, FloorDiv(Integer(-3), {s}))": "u1 + -3//s0",
            f"Pow(Integer(-2), Mod({s}, Max({t}, Integer(1))))": "(-2)**(s0 % max(u1, 1))",
            f"TruncToInt(Mul(Float('1.5', precision=53), ToFloat({s})))": "int(1.5*float(s0))",
            f"Unheard({s})": f"Unheard({s})",
        }

        def edit(program):
            name = nodes_of(program)[-1]["outputs"][0]["as_tensor"]["name"]
            sizes = [{"as_expr": {"expr_str": text}} for text in formulas]
            program["graph_module"]["graph"]["tensor_values"][name]["sizes"] = sizes

        g = self.c.model_graph(self.from_bytes(edited(feature("perceptron"), edit)))
        found = self.c.graph_value_formulas(g, self.c.graph_outputs(g)[0])
        self.assertEqual(found, list(formulas.values()))

    def dot(self, path, status=0):
        command = [BUILD / "tools/torchc", "inspect", "--dot", path]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def test_the_drawing_has_each_node_and_keeps_text_in_its_label(self):
        def edit(program):
            cond = next(node for node in nodes_of(program) if node["target"].endswith("cond"))
            cond["inputs"][1]["arg"]["as_graph"]["name"] = 'a"]; b &lt;'
            cond["inputs"][2]["arg"]["as_graph"]["name"] = "\x1b[2J\n"

        (self.folder / "odd.pt2").write_bytes(edited(feature("branches"), edit))
        text = self.dot(self.folder / "odd.pt2")
        labels = dict(re.findall(r'^(\w+) \[[^\n]*?label="((?:[^"\\\n]|\\.)*)"\];$', text, re.M))
        arrows = re.findall(r"^(\w+) -> (\w+)(?: \[style=\w+\])?;$", text, re.M)
        self.assertEqual(labels["g1"], r"a\"]; b &amp;lt;")
        self.assertEqual(labels["g2"], r"'\\x1b[2J\\n'")
        self.assertEqual(len(labels), text.count("label="))
        unused = {"g2i1", "g2i2"}  # the weights that only the other branch reads
        self.assertEqual({name for arrow in arrows for name in arrow}, set(labels) - unused)
        self.assertIn(r"aten::linear.default\l", labels["g1n0"])
        g = self.graph_of(feature("branches"))
        for value in range(self.c.graph_value_count(g)):
            producer = self.c.graph_value_producer(g, value)
            for user in self.c.graph_value_users(g, value) if producer >= 0 else []:
                self.assertIn((f"g0n{producer}", f"g0n{user}"), arrows)
        weights = SOURCE / "tests/data/checkpoint-1.safetensors"
        self.assertIn("only programs from torch.export", self.dot(weights, status=1))
