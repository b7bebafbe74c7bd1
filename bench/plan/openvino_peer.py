"""Usage: openvino_peer.py THREADS FOLDER... Times each model.onnx in OpenVINO, in float32.

A network that takes under a millisecond is left out, since Python's own time would count.
"""

import sys
import time
from pathlib import Path

import numpy
import openvino


def time_network(folder: Path, threads: int) -> None:
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = (
        openvino.Core().compile_model(folder / "model.onnx", "CPU", settings).create_infer_request()
    )
    request.set_input_tensor(openvino.Tensor(numpy.load(folder / "input.npy")))
    times: list[float] = []
    while len(times) < 7 or sum(times) < 0.15:
        start = time.perf_counter()
        request.infer(share_inputs=True, share_outputs=True)
        times.append(time.perf_counter() - start)
    expected = numpy.load(folder / "output.npy")
    if abs(request.get_output_tensor().data - expected).max() > 1e-4 * abs(expected).max():
        sys.exit(f"{folder}: OpenVINO's output is not PyTorch's")
    title = (folder / "title").read_text() + (f", {threads} threads" if threads > 1 else "")
    if min(times) > 1e-3:
        print(f"{title}\tOpenVINO\t{min(times)}")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        if Path(name, "model.onnx").exists():
            time_network(Path(name), int(sys.argv[1]))
