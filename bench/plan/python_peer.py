"""Times a plan through ctypes beside PyTorch, or examples/gpt2.c beside transformers."""

import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy
import torch
import torchscript

PROMPT = "The history of the steam engine begins in"
FEW_TOKENS, MANY_TOKENS = 16, 96


def best_time(work: Callable[[], object], runs: int, rounds: int) -> float:
    return min(timeit.repeat(work, number=runs, repeat=rounds)) / runs


def time_ffi(folder: Path, library: str, api: str) -> None:
    from torchc import Library

    title = "from Python: " + (folder / "title").read_text()
    x, expected = numpy.load(folder / "input.npy"), numpy.load(folder / "output.npy")
    lib = Library(library, api)
    s = lib.tch_scope_open(None)
    lib.tch_scope_set_threads(s, 1)
    inputs = lib.list("tch_tensors", [lib.tch_tensor_load(s, bytes(folder / "input.npy"))])
    output = lib.tch_zeros(s, lib.list("tch_ints", expected.shape))
    plan = lib.tch_plan_from_model(
        s, lib.tch_model_load(s, bytes(folder / "model.pt2")), inputs, None
    )
    run = partial(lib.tch_plan_run_into, s, plan, inputs, lib.list("tch_tensors", [output]))
    print(title, "torchc", best_time(run, 5000, 9), sep="\t")
    found = numpy.empty_like(expected)
    lib.tch_tensor_read(s, output, lib.TCH_FLOAT32, found.ctypes.data, found.nbytes)
    assert lib.tch_scope_close(s) == lib.TCH_OK
    numpy.testing.assert_allclose(found, expected, atol=1e-5)

    torch.set_num_threads(1)
    frozen = torchscript.freeze(torchscript.load(str(folder / "model.pt")))
    with torch.inference_mode():
        run = partial(frozen.forward, torch.from_numpy(x))
        print(title, "PyTorch", best_time(run, 2000, 9), sep="\t")
        numpy.testing.assert_allclose(run().numpy(), expected, atol=1e-5)


def time_gpt2(folder: Path, program: str, *thread_counts: str) -> None:
    """A token's time is the difference between a long and a short text, so start-up is left out."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.GPT2Tokenizer.from_pretrained(folder)
    model = transformers.GPT2LMHeadModel.from_pretrained(folder)
    prompt = tokenizer(PROMPT, return_tensors="pt")

    @torch.inference_mode()
    def in_python(count: int) -> str:
        tokens = model.generate(**prompt, max_new_tokens=count, do_sample=False)[0]
        assert len(tokens) == prompt.input_ids.size(1) + count
        return tokenizer.decode(tokens, clean_up_tokenization_spaces=False) + "\n"

    def in_c(count: int) -> str:
        return subprocess.check_output([program, f"-n{count}", folder, PROMPT], text=True)

    assert in_c(FEW_TOKENS) == in_python(FEW_TOKENS)
    for threads in thread_counts:
        torch.set_num_threads(int(threads))
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = threads
        title = "distilgpt2, a token" + ("" if threads == "1" else f", {threads} threads")
        for who, write in {"torchc": in_c, "transformers": in_python}.items():
            few, many = (best_time(partial(write, n), 1, 2) for n in (FEW_TOKENS, MANY_TOKENS))
            print(title, who, (many - few) / (MANY_TOKENS - FEW_TOKENS), sep="\t")


if __name__ == "__main__":
    tasks: dict[str, Callable[..., None]] = {"ffi": time_ffi, "gpt2": time_gpt2}
    tasks[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
