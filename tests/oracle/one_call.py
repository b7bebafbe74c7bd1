"""Exported programs of one call, written from the samples of tests/export/operators.py.

This spells out the file itself, which is a hundred times quicker than torch.export.
"""

import json
import re

import torch
from export_support import zipped

DTYPES = (
    *(None, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.float16),
    *(torch.float32, torch.float64, None, None, None, torch.bool, torch.bfloat16),
)
LEAF = {"type": None, "context": None, "children_spec": []}


def meta_of(tensor):
    return {
        "dtype": DTYPES.index(tensor.dtype),
        "sizes": [{"as_int": size} for size in tensor.shape],
        "strides": [{"as_int": stride} for stride in tensor.stride()],
        "storage_offset": {"as_int": 0},
        "device": {"type": "cpu", "index": None},
        "layout": 7,
        "requires_grad": False,
    }


def bytes_of(tensor):
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.flatten())
    return flat.view(torch.uint8).numpy().tobytes()


def tuple_of(*children):
    return {"type": "builtins.tuple", "context": "null", "children_spec": list(children)}


def named(name):
    return {"as_tensor": {"name": name}}


def program_of(sample, input_count, kept):
    """The first tensors are inputs, and the others weights. It returns the `kept` results."""
    names = [f"t{i}" for i in range(len(sample["tensors"]))]
    inputs, weights = names[:input_count], names[input_count:]
    metas = dict(zip(names, map(meta_of, sample["tensors"])))
    made = [named(f"r{i}") for i in range(len(sample["results"]))]
    outputs = [made[i] for i in kept]
    node = {"target": f"torch.ops.aten.{sample['operator']}", "inputs": sample["inputs"]}
    listed = [{"as_tensors": [result["as_tensor"] for result in made]}]
    keywords = {"type": "builtins.dict", "context": "[]", "children_spec": []}
    call = {
        "in_spec": json.dumps([1, tuple_of(tuple_of(*[LEAF] * len(inputs)), keywords)]),
        "out_spec": json.dumps([1, tuple_of(*[LEAF] * len(outputs))]),
        "forward_arg_names": inputs,
    }
    module = {
        "graph": {
            "inputs": [named(name) for name in weights + inputs],
            "outputs": outputs,
            "nodes": [{**node, "outputs": listed if sample["returns_list"] else made}],
            "tensor_values": metas,
        },
        "signature": {
            "input_specs": [
                {"buffer": {"arg": {"name": name}, "buffer_name": name, "persistent": True}}
                for name in weights
            ]
            + [{"user_input": {"arg": named(name)}} for name in inputs],
            "output_specs": [{"user_output": {"arg": output}} for output in outputs],
        },
        "module_call_graph": [{"fqn": "", "signature": call}],
    }
    text = json.dumps({"graph_module": module, "schema_version": {"major": 8, "minor": 14}})
    index = {
        name: {
            "path_name": name,
            "is_param": False,
            "use_pickle": False,
            "tensor_meta": metas[name],
        }
        for name in weights
    }
    members = {
        "archive_format": "pt2",
        "archive_version": "0",
        "models/model.json": re.sub(r"-?Infinity|NaN", r'"\g<0>"', text),
        "data/weights/model_weights_config.json": json.dumps({"config": index}),
        "data/constants/model_constants_config.json": json.dumps({"config": {}}),
    }
    for name, tensor in zip(weights, sample["tensors"][input_count:]):
        members[f"data/weights/{name}"] = bytes_of(tensor)
    return zipped({f"one/{name}": content for name, content in members.items()})
