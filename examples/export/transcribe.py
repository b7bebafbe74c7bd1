"""Usage: transcribe.py FOLDER [MODEL]. Exports a multilingual Whisper for transcribe.c."""

import math
import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as f
from transformers import AutoProcessor, WhisperForConditionalGeneration

SAMPLES, WINDOW, HOP = 30 * 16000, 400, 160
HEAD_WIDTH = 64


def split_heads(x: Tensor) -> Tensor:
    return x.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2)


class Spectrogram(nn.Module):
    """Whisper's log-mel spectrogram. It is a program of its own, so that it stays in float32."""

    def __init__(self, mel_filters: Tensor) -> None:
        super().__init__()
        # The short-time Fourier transform, as a strided convolution.
        waves = torch.fft.rfft(torch.hann_window(WINDOW).diag(), dim=0)
        self.waves = nn.Buffer(torch.cat([waves.real, waves.imag])[:, None])
        self.mel_filters = nn.Buffer(mel_filters.T.repeat(1, 2))

    def forward(self, sound: Tensor) -> Tensor:
        padded = f.pad(sound[None, None], (WINDOW // 2, WINDOW // 2 - HOP), mode="reflect")
        power = f.conv1d(padded, self.waves, stride=HOP).pow(2)
        mel = f.linear(power.mT, self.mel_filters).mT.clamp(min=1e-10)
        mel = mel.log() / math.log(10)  # unlike log10, this joins the steps around it
        return (torch.maximum(mel, mel.amax() - 8) + 4) / 4


class Encoder(nn.Module):
    """From a spectrogram to the keys and values that each decoder layer attends to."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.encoder = model.get_encoder()
        attentions = [layer.encoder_attn for layer in model.get_decoder().layers]
        self.projections = nn.ModuleList(p for a in attentions for p in (a.k_proj, a.v_proj))

    def forward(self, mel: Tensor) -> list[Tensor]:
        heard = self.encoder(mel).last_hidden_state
        return [split_heads(project(heard)).contiguous() for project in self.projections]


class Decoder(nn.Module):
    """From a token and its position to the logits of the next, with a key-value cache."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.decoder, config = model.get_decoder(), model.generation_config
        self.caches = nn.ModuleList(nn.Module() for _ in self.decoder.layers)
        shape = 1, model.config.decoder_attention_heads, config.max_length, HEAD_WIDTH
        for cache in self.caches:
            cache.keys, cache.values = nn.Buffer(torch.zeros(shape)), nn.Buffer(torch.zeros(shape))
        self.slots = nn.Buffer(torch.arange(config.max_length))
        # Allowed at each position: a language, the task, no timestamps, a first word, any word.
        allowed = torch.full((5, model.config.vocab_size), -torch.inf)
        allowed[0, list(config.lang_to_id.values())] = 0
        allowed[1, config.task_to_id["transcribe"]] = 0
        allowed[2, config.no_timestamps_token_id] = 0
        allowed[3:, : config.eos_token_id + 1] = 0
        allowed[3:, config.suppress_tokens] = allowed[3, config.begin_suppress_tokens] = -torch.inf
        self.allowed = nn.Buffer(allowed)

    def forward(self, token: Tensor, position: Tensor, *heard: Tensor) -> Tensor:
        def attend(attention: nn.Module, x: Tensor, *keys_values_mask: Tensor) -> Tensor:
            y = f.scaled_dot_product_attention(split_heads(attention.q_proj(x)), *keys_values_mask)
            return attention.out_proj(y.transpose(1, 2).flatten(2))

        decoder, seen = self.decoder, self.slots[None] <= position
        x = (decoder.embed_tokens(token) + decoder.embed_positions.weight[position])[None]
        for i, (layer, cache) in enumerate(zip(decoder.layers, self.caches)):
            y = layer.self_attn_layer_norm(x)
            cache.keys.index_copy_(2, position, split_heads(layer.self_attn.k_proj(y)))
            cache.values.index_copy_(2, position, split_heads(layer.self_attn.v_proj(y)))
            x = x + attend(layer.self_attn, y, cache.keys, cache.values, seen)
            y = layer.encoder_attn_layer_norm(x)
            x = x + attend(layer.encoder_attn, y, heard[2 * i], heard[2 * i + 1])
            x = x + layer.fc2(f.gelu(layer.fc1(layer.final_layer_norm(x))))
        logits = f.linear(decoder.layer_norm(x[0]), decoder.embed_tokens.weight)
        return logits + self.allowed[position.clamp(max=4)]


@torch.no_grad()
def main(folder: str, name: str = "openai/whisper-tiny") -> None:
    processor = AutoProcessor.from_pretrained(name)
    processor.tokenizer.save_pretrained(folder)
    model = WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32)
    mel_filters = torch.tensor(processor.feature_extractor.mel_filters, dtype=torch.float32)

    def save(module: nn.Module, name: str, *example: Tensor) -> None:
        torch.export.save(torch.export.export(module.eval(), example), Path(folder, f"{name}.pt2"))

    spectrogram, encoder, sound = Spectrogram(mel_filters), Encoder(model), torch.zeros(SAMPLES)
    mel = spectrogram(sound).contiguous()
    save(spectrogram, "spectrogram", sound)
    save(encoder, "encoder", mel)
    save(Decoder(model), "decoder", torch.tensor([0]), torch.tensor([0]), *encoder(mel))


if __name__ == "__main__":
    main(*sys.argv[1:])
