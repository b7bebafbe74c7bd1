"""libtorchc-lite, in the process that has libtorchc and PyTorch too."""

import ctypes

import torch
from harness import BUILD, SOURCE, TorchcError, enumerator
from plan_support import tensors_in
from torchc import Library

lite = Library(str(BUILD / "lib/.libs/libtorchc-lite.so.0"), SOURCE / "generated/api.json")


class LiteScope:
    """`call("plan_fork", plan)` calls tch_plan_fork. Tensors go in and out as copies."""

    def __init__(self):
        self.s = lite.tch_scope_open(None)

    def close(self):
        lite.tch_scope_close(self.s)

    def call(self, name, *arguments):
        result = getattr(lite, f"tch_{name}")(self.s, *arguments)
        status = lite.tch_scope_status(self.s)
        if status != lite.TCH_OK:
            message = lite.tch_scope_message(self.s).decode(errors="replace")
            lite.tch_scope_clear_error(self.s)
            raise TorchcError(lite.tch_status_name(status).decode(), message)
        return result

    def tensor_in(self, tensor):
        if tensor is None:
            return lite.tch_tensor_none()
        tensor = tensor.contiguous()
        size = tensor.numel() * tensor.element_size()
        dtype, shape = enumerator("tch_dtype", tensor.dtype), lite.list("tch_ints", tensor.shape)
        return self.call("tensor_from_data", tensor.data_ptr(), size, dtype, shape)

    def tensor_out(self, handle):
        dtype = getattr(torch, lite.tch_dtype_name(self.call("tensor_dtype", handle)).decode())
        tensor = torch.empty(lite.items(self.call("tensor_shape", handle)), dtype=dtype)
        size = tensor.numel() * tensor.element_size()
        self.call("tensor_read", handle, 0, tensor.data_ptr(), size)
        return tensor

    def load(self, path):
        if isinstance(path, bytes):
            return self.call("model_load_memory", path, len(path))
        return self.call("model_map", str(path).encode())

    def plan(self, path, **options):
        absent = lite.tch_tensors(None, ctypes.c_size_t(-1))
        given = ctypes.byref(lite.options("tch_plan_options", **options))
        return self.call("plan_from_model", self.load(path), absent, given)

    def run(self, plan, inputs):
        """The inputs get what the model has written to them."""
        handles = [self.tensor_in(tensor) for tensor in inputs]
        outputs = lite.items(self.call("plan_run", plan, lite.list("tch_tensors", handles)))
        for tensor, handle in zip(inputs, handles):
            if tensor is not None:
                tensor.copy_(self.tensor_out(handle))
        return [self.tensor_out(handle) for handle in outputs]

    def count(self, plan, counter):
        return self.call("plan_count", plan, getattr(lite, f"TCH_PLAN_{counter}"))


def inputs_of(call):
    """Copies of a call's tensors, with None where that is a whole argument."""
    arguments = [*call["args"], *call["kwargs"].values()]
    found = [[None] if argument is None else tensors_in(argument) for argument in arguments]
    return [x if x is None else x.clone() for tensors in found for x in tensors]
