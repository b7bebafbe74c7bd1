"""Usage: tokenizers_peer.py NAME FOLDER TEXT. Times Hugging Face's library as tokenize.c does."""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import tokenizers

RELEASE = tokenizers.__version__.rpartition(".")[0]
IS_COMPILED = hasattr(tokenizers, "CompiledTokenizer")  # from version 1 on


def best_time(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=9))


def load(path: str) -> Any:
    tokenizer = tokenizers.Tokenizer.from_file(path)
    if IS_COMPILED:
        tokenizer.padding = tokenizer.truncation = None
        return tokenizer.compile()
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def main(name: str, folder: str, text: str) -> None:
    """It gets its fastest call, which finds no offsets, and all sentences in one batch."""
    if IS_COMPILED:
        tokenizers.set_max_threads(1)
    path, document = f"{folder}/tokenizer.json", Path(text).read_text()
    tokenizer, lines = load(path), [line for line in document.split("\n") if line]
    encode = tokenizer.encode_batch if IS_COMPILED else tokenizer.encode_batch_fast
    for work, seconds in {
        "load": best_time(partial(load, path)),
        "encode a sentence": best_time(partial(encode, lines)) / len(lines),
        "encode a document": best_time(partial(encode, [document])),
        "decode a document": best_time(partial(tokenizer.decode, encode([document])[0].ids)),
    }.items():
        print(f"{name}: {work}", f"tokenizers {RELEASE}", seconds, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
