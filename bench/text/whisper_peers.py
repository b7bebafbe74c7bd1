"""Usage: whisper_peers.py PROGRAM EXPORTED EMPTY-FOLDER THREADS...

Times examples/transcribe.c beside transformers and whisper.cpp, all with greedy decoding.
"""

import os
import subprocess
import sys
import timeit
import wave
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy
import torch
import transformers
from pywhispercpp.model import Model
from torch import nn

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
# From transformers' names to OpenAI's, in this order.
RENAMED = {
    "model.": "",
    "layers": "blocks",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "encoder.layer_norm": "encoder.ln_post",
    "layer_norm": "ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
}


def best_time(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=2))


def write_ggml(model: nn.Module, processor: transformers.WhisperProcessor, path: Path) -> None:
    """whisper.cpp's file, in float16 as it publishes its models."""

    def integers(*values: int) -> bytes:
        return numpy.array(values, "<i4").tobytes()

    c, filters = model.config, processor.feature_extractor.mel_filters.T.astype("<f4")
    encoder = c.max_source_positions, c.d_model, c.encoder_attention_heads, c.encoder_layers
    decoder = c.max_target_positions, c.d_model, c.decoder_attention_heads, c.decoder_layers
    parts = [b"lmgg", integers(c.vocab_size, *encoder, *decoder, c.num_mel_bins, 1)]
    parts += [integers(*filters.shape), filters.tobytes(), integers(c.eos_token_id)]
    for token in processor.tokenizer.batch_decode([[i] for i in range(c.eos_token_id)]):
        parts += [integers(len(token.encode())), token.encode()]
    for name, weight in model.named_parameters():
        for old, new in RENAMED.items():
            name = name.replace(old, new)
        is_half = weight.dim() > 1 and "positional" not in name
        weight = weight[:, None] if "conv" in name and weight.dim() == 1 else weight
        parts += [integers(weight.dim(), len(name), is_half, *weight.shape[::-1]), name.encode()]
        parts.append((weight.half() if is_half else weight).numpy().tobytes())
    path.write_bytes(b"".join(parts))


def write_speech(work: Path) -> bytes:
    """Writes 1.wav, which fills most of a window, and a file of several copies of it."""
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


@torch.inference_mode()
def main(program: str, exported: str, work: str, *thread_counts: str) -> None:
    """Our time is the difference between a long and a short sound, so start-up is left out."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    processor = transformers.AutoProcessor.from_pretrained(WHISPER)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    sound = numpy.frombuffer(write_speech(Path(work)), numpy.int16) / numpy.float32(32768)

    write_ggml(model, processor, Path(work, "ggml.bin"))
    # Told the language, since it would run the encoder once more to find it.
    settings = {"language": "en", "no_timestamps": True, "temperature_inc": 0.0}
    ggml = Model(
        f"{work}/ggml.bin", redirect_whispercpp_logs_to=None, print_progress=False, **settings
    )

    def in_cpp(threads: int) -> str:
        return " ".join(part.text for part in ggml.transcribe(sound, n_threads=threads))

    def in_python() -> str:
        features = processor(sound, sampling_rate=RATE, return_tensors="pt")
        return processor.decode(model.generate(**features)[0], skip_special_tokens=True)

    def in_c(copies: int) -> str:
        return subprocess.check_output([program, exported, f"{work}/{copies}.wav"], text=True)

    print(f"torchc heard: {in_c(1).strip()}\ntransformers heard: {in_python().strip()}")
    print(f"whisper.cpp heard: {in_cpp(1)}\n{Model.system_info()}")
    for threads in thread_counts:
        torch.set_num_threads(int(threads))
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = threads
        title = "Whisper-tiny, 29 s of speech" + ("" if threads == "1" else f", {threads} threads")
        short, long = (best_time(partial(in_c, copies)) for copies in (1, COPIES))
        print(title, "torchc", (long - short) / (COPIES - 1), sep="\t")
        print(title, "transformers", best_time(in_python), sep="\t")
        print(title, "whisper.cpp", best_time(partial(in_cpp, int(threads))), sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
