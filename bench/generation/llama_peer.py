"""Usage: llama_peer.py time THREADS MODELS, or llama_peer.py compare OUTPUTS MODELS.

Times llama.cpp as generate.c times torchc; or gives the error of each, where OUTPUTS has torchc's
logits. A token takes milliseconds, so Python's share is nothing.
"""

import ctypes
import sys
import time
from pathlib import Path

import llama_cpp as llama
import numpy

PROMPT, NEXT_TOKENS, TRIES = 128, 64, 3
KINDS = {"16 bits": "F16", "bfloat16": "BF16", "int8": "Q8_0", "int4": "Q4_0"}


class Decoder:
    def __init__(self, models: Path, kind: str, threads: int) -> None:
        path = models / f"{kind}.gguf"
        if not path.exists():
            how = llama.llama_model_quantize_default_params()
            how.ftype = getattr(llama, f"LLAMA_FTYPE_MOSTLY_{kind}")
            llama.llama_model_quantize(bytes(models / "F16.gguf"), bytes(path), ctypes.byref(how))
        model = llama.llama_model_load_from_file(bytes(path), llama.llama_model_default_params())
        settings = llama.llama_context_default_params()
        settings.n_ctx = 1024
        settings.n_threads = settings.n_threads_batch = threads
        self.context = llama.llama_init_from_model(model, settings)

    def seconds_for(self, ids: list[int], keeps_all_logits: bool = False) -> float:
        tokens = (llama.llama_token * len(ids))(*ids)
        batch = llama.llama_batch_get_one(tokens, len(ids))
        if keeps_all_logits:
            batch.logits = (ctypes.c_int8 * len(ids))(*[1] * len(ids))
        start = time.perf_counter()
        if llama.llama_decode(self.context, batch) != 0:
            sys.exit("llama.cpp failed")
        return time.perf_counter() - start


def time_all(threads: int, models: Path, ids: list[int]) -> None:
    suffix = f", {threads} threads" if threads > 1 else ""
    for name, kind in KINDS.items():
        decoder = Decoder(models, kind, threads)
        for _ in range(TRIES):
            llama.llama_memory_clear(llama.llama_get_memory(decoder.context), True)
            prompt = decoder.seconds_for(ids[:PROMPT])
            tokens = sum(decoder.seconds_for([x]) for x in ids[PROMPT : PROMPT + NEXT_TOKENS])
            print(f"{name}, a prompt of {PROMPT}{suffix}\tllama.cpp {kind}\t{prompt}")
            print(f"{name}, each next token{suffix}\tllama.cpp {kind}\t{tokens / NEXT_TOKENS}")


def log_softmax(logits: numpy.ndarray) -> numpy.ndarray:
    shifted = logits.astype("float64") - logits.max(-1, keepdims=True)
    return shifted - numpy.log(numpy.exp(shifted).sum(-1, keepdims=True))


def compare(outputs: Path, models: Path, ids: list[int]) -> None:
    exact = log_softmax(numpy.load(models / "logits.npy"))

    def divergence(logits: numpy.ndarray) -> float:
        return (numpy.exp(exact) * (exact - log_softmax(logits))).sum(-1).mean()

    for name in "int8", "int4":
        decoder = Decoder(models, KINDS[name], 2)
        decoder.seconds_for(ids, keeps_all_logits=True)
        theirs = numpy.ctypeslib.as_array(llama.llama_get_logits(decoder.context), exact.shape)
        ours = numpy.load(outputs / f"{name}.npy")
        print(
            f"{name}: the mean KL divergence from float32 is {divergence(ours):.4f};"
            f" llama.cpp's {KINDS[name]} has {divergence(theirs):.4f}"
        )


if __name__ == "__main__":
    silence = llama.llama_log_callback(lambda *_: None)
    llama.llama_log_set(silence, None)
    llama.llama_backend_init()
    folder = Path(sys.argv[3])
    text = numpy.load(folder / "text.npy")[0].tolist()
    if sys.argv[1] == "time":
        time_all(int(sys.argv[2]), folder, text)
    else:
        compare(Path(sys.argv[2]), folder, text)
