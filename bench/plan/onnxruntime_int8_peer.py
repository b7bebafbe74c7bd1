"""Usage: onnxruntime_int8_peer.py THREADS FOLDER... Times each transformer in dynamic int8.

Its weights have a scale for each channel, and 7 bits, without which AVX2 saturates.
"""

import sys
import time
from pathlib import Path

import numpy
import onnx
import onnxruntime
from onnxruntime.quantization import quantize_dynamic

TRANSFORMERS = ("minilm", "minilm8", "bert", "vit", "whisper")


def write_quantized(original: Path, path: Path) -> None:
    model = onnx.load(original)
    # The quantizer transposes some weights, and then trips over their recorded shapes.
    del model.graph.value_info[:]
    quantize_dynamic(model, path, ["MatMul", "Gemm", "Gather"], per_channel=True, reduce_range=True)


def time_network(folder: Path, threads: int) -> None:
    path = folder / "int8.onnx"
    if not path.exists():
        write_quantized(folder / "model.onnx", path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)
    inputs, times = {"x": numpy.load(folder / "input.npy")}, []
    while len(times) < 7 or sum(times) < 0.15:
        start = time.perf_counter()
        (found,) = session.run(None, inputs)
        times.append(time.perf_counter() - start)
    expected, title = numpy.load(folder / "output.npy"), (folder / "title").read_text()
    error = abs(found - expected).max() / abs(expected).max()
    print(f"{title}: ONNX Runtime's int8 has a largest error of {error:.1e} of the largest output")
    title += f", {threads} threads" if threads > 1 else ""
    print(f"{title}, int8\tORT int8\t{min(times)}")


if __name__ == "__main__":
    for name in map(Path, sys.argv[2:]):
        if name.name in TRANSFORMERS:
            time_network(name, int(sys.argv[1]))
