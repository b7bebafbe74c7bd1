"""Usage: tokenizers_peer.py NAME FOLDER TEXT. Times Hugging Face's library as tokenize.c does."""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tokenizers import Tokenizer


def best_time(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=9))


def main(name: str, folder: str, text: str) -> None:
    """It gets its fastest call, which finds no offsets, and all sentences in one batch."""
    load = partial(Tokenizer.from_file, f"{folder}/tokenizer.json")
    tokenizer, document = load(), Path(text).read_text()
    tokenizer.no_padding()
    tokenizer.no_truncation()
    lines = [line for line in document.split("\n") if line]
    encode = tokenizer.encode_batch_fast
    for work, seconds in {
        "load": best_time(load),
        "encode a sentence": best_time(partial(encode, lines)) / len(lines),
        "encode a document": best_time(partial(encode, [document])),
        "decode a document": best_time(partial(tokenizer.decode, encode([document])[0].ids)),
    }.items():
        print(f"{name}: {work}", "tokenizers", seconds, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
