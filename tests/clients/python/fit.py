"""Fits a line to four points, through a binding made from api.json. It needs no PyTorch.

Usage: fit.py LIBRARY API-JSON
"""

import ctypes
import sys

from torchc import Library

lib = Library(*sys.argv[1:])


def column(s, values):
    data = (ctypes.c_float * len(values))(*values)
    shape = lib.list("tch_ints", [len(values), 1])
    return lib.tch_tensor_from_data(s, data, ctypes.sizeof(data), lib.TCH_FLOAT32, shape)


def main():
    s = lib.tch_scope_open(None)
    x, y = column(s, [0, 1, 2, 3]), column(s, [1, 3, 5, 7])
    line = lib.tch_nn_linear(s, 1, 1, None)
    options = lib.options("tch_sgd_options", momentum=0.5)
    sgd = lib.tch_optim_sgd(s, lib.tch_module_parameters(s, line), 0.1, ctypes.byref(options))

    for _ in range(300):
        step = lib.tch_scope_open(s)
        lib.tch_optimizer_zero_grad(step, sgd)
        lib.tch_backward(step, lib.tch_mse_loss(step, lib.tch_module_forward(step, line, x), y))
        lib.tch_optimizer_step(step, sgd)
        lib.tch_scope_close(step)

    print(f"f(10) = {lib.tch_tensor_item(s, lib.tch_module_forward(s, line, column(s, [10]))):.2f}")
    return lib.tch_scope_close(s) != lib.TCH_OK


if __name__ == "__main__":
    sys.exit(main())
