"""Times Hugging Face's tokenizers, or examples/transcribe.c beside transformers."""

import os
import subprocess
import sys
import timeit
import wave
from collections.abc import Callable
from functools import partial
from pathlib import Path

WHISPER = "openai/whisper-tiny"
RATE = 16000
WINDOW = 30 * RATE
COPIES = 5
SPEECH = (
    "The history of the steam engine begins in the first century. "
    "For a long time it was only a toy, and nobody thought that it could do real work. "
    "Then the mines began to fill with water, and the owners needed a better pump. "
    "Within a hundred years there were engines in factories, in ships and on railways. "
    "People could travel across a country in a single day, and the world seemed much smaller."
)


def best_time(work: Callable[[], object], rounds: int = 9) -> float:
    return min(timeit.repeat(work, number=1, repeat=rounds))


def time_tokenizer(name: str, folder: str, text: str) -> None:
    """It gets its fastest call, which finds no offsets, and all sentences in one batch."""
    from tokenizers import Tokenizer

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


def write_speech(work: Path) -> bytes:
    """Writes 1.wav, which fills most of a window, and a file of several copies of it."""
    import numpy

    subprocess.run(["espeak-ng", "-s", "160", "-w", work / "spoken.wav", SPEECH], check=True)
    with wave.open(str(work / "spoken.wav")) as file:
        spoken = numpy.frombuffer(file.readframes(file.getnframes()), numpy.int16)
        count = len(spoken) * RATE // file.getframerate()
    samples = numpy.fft.irfft(numpy.fft.rfft(spoken), count) * count / len(spoken) / 2
    frames = numpy.pad(samples, (0, WINDOW - RATE - count)).astype(numpy.int16).tobytes()
    for copies in (1, COPIES):
        with wave.open(str(work / f"{copies}.wav"), "w") as out:
            out.setparams((1, 2, RATE, 0, "NONE", ""))
            out.writeframes(frames * copies)
    return frames


def time_whisper(program: str, exported: str, work: str, *thread_counts: str) -> None:
    """Our time is the difference between a long and a short sound, so start-up is left out."""
    import numpy
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    processor = transformers.AutoProcessor.from_pretrained(WHISPER)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    sound = numpy.frombuffer(write_speech(Path(work)), numpy.int16) / numpy.float32(32768)

    @torch.inference_mode()
    def in_python() -> str:
        features = processor(sound, sampling_rate=RATE, return_tensors="pt")
        return processor.decode(model.generate(**features)[0], skip_special_tokens=True)

    def in_c(copies: int) -> str:
        return subprocess.check_output([program, exported, f"{work}/{copies}.wav"], text=True)

    print(f"torchc heard: {in_c(1).strip()}\ntransformers heard: {in_python().strip()}")
    for threads in thread_counts:
        torch.set_num_threads(int(threads))
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = threads
        title = "Whisper-tiny, 29 s of speech" + ("" if threads == "1" else f", {threads} threads")
        short, long = (best_time(partial(in_c, copies), 2) for copies in (1, COPIES))
        print(title, "torchc", (long - short) / (COPIES - 1), sep="\t")
        print(title, "transformers", best_time(in_python, 2), sep="\t")


if __name__ == "__main__":
    tasks: dict[str, Callable[..., None]] = {"tokenizer": time_tokenizer, "whisper": time_whisper}
    tasks[sys.argv[1]](*sys.argv[2:])
