"""The networks that the plan suite times. Each takes one tensor and returns one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import published
import torch
from torch import Tensor, nn


def mlp(widths: list[int], activation: Callable[[], nn.Module]) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in zip(widths, widths[1:]):
        layers += [nn.Linear(before, after), activation()]
    return nn.Sequential(*layers[:-1])


def conv_norm(before: int, after: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
    norm = nn.BatchNorm2d(after)
    nn.init.normal_(norm.running_mean, 0, 0.1)
    nn.init.uniform_(norm.running_var, 0.5, 1.5)
    conv = nn.Conv2d(before, after, size, stride, size // 2, groups=groups, bias=False)
    # The default start shrinks the signal at each layer, until the output hides any mistake.
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, norm)


class Residual(nn.Module):
    def __init__(self, shortcut: nn.Module, *body: nn.Module) -> None:
        super().__init__()
        self.shortcut, self.body = shortcut, nn.Sequential(*body)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


def classifier(width: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000)]


def resnet18() -> nn.Module:
    relu = partial(nn.ReLU, inplace=True)
    layers = [conv_norm(3, 64, 7, 2), relu(), nn.MaxPool2d(3, 2, 1)]
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    for before, after in zip(widths, widths[1:]):
        stride = after // before
        shortcut = nn.Identity() if stride == 1 else conv_norm(before, after, 1, stride)
        body = [conv_norm(before, after, 3, stride), relu(), conv_norm(after, after, 3)]
        layers += [Residual(shortcut, *body), relu()]
    return nn.Sequential(*layers, *classifier(512))


def mobilenet_v2() -> nn.Module:
    relu = partial(nn.ReLU6, inplace=True)
    layers = [conv_norm(3, 32, 3, 2), relu(), conv_norm(32, 32, 3, 1, 32), relu()]
    layers.append(conv_norm(32, 16, 1))
    before = 16
    stages = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for after, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = 6 * before
            body = [conv_norm(before, wide, 1), relu(), conv_norm(wide, wide, 3, stride, wide)]
            body += [relu(), conv_norm(wide, after, 1)]
            layers += [Residual(nn.Identity(), *body)] if before == after else body
            before = after
    return nn.Sequential(*layers, conv_norm(320, 1280, 1), relu(), *classifier(1280))


def encoder() -> nn.Module:
    """Not nn.TransformerEncoder, whose layers start equal, so that an exporter may merge them."""
    layer = partial(nn.TransformerEncoderLayer, 384, 6, 1536, activation="gelu", batch_first=True)
    return nn.Sequential(*(layer() for _ in range(6)))


class CausalAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.first, self.last = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        batch, tokens, width = x.shape
        q, k, v = self.first(x).view(batch, tokens, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        if hasattr(nn.functional, "scaled_dot_product_attention"):
            y = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            future = torch.full((tokens, tokens), -torch.inf).triu(1)
            y = (q @ k.transpose(2, 3) / q.size(3) ** 0.5 + future).softmax(3) @ v
        return self.last(y.transpose(1, 2).reshape(batch, tokens, width))


def decoder(width: int = 256) -> nn.Module:
    """GPT-2's blocks."""
    layers: list[nn.Module] = []
    for _ in range(4):
        feed = mlp([width, 4 * width, width], partial(nn.GELU, "tanh"))
        for part in (CausalAttention(width, 4), feed):
            layers.append(Residual(nn.Identity(), nn.LayerNorm(width), part))
    return nn.Sequential(*layers, nn.LayerNorm(width), nn.Linear(width, 1000, bias=False))


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(80, 256, 2, batch_first=True), nn.Linear(256, 32)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0])


def dilated_convolutions() -> nn.Module:
    layers: list[nn.Module] = [nn.Conv1d(8, 64, 7, padding=3)]
    for gap in (1, 2, 4, 8, 16, 32):
        spread = nn.Conv1d(64, 64, 3, padding=gap, dilation=gap)
        layers.append(Residual(nn.Identity(), spread, nn.LeakyReLU(0.1), nn.Conv1d(64, 64, 1)))
    return nn.Sequential(*layers, nn.Conv1d(64, 128, 5, 2), nn.ReLU(), nn.Conv1d(128, 8, 1))


class UNet(nn.Module):
    """One level, with the narrower ones inside it."""

    def __init__(self, before: int, width: int, levels: int) -> None:
        super().__init__()
        self.down = nn.Sequential(conv_norm(before, width, 3), nn.ReLU())
        inner = UNet(width, 2 * width, levels - 1) if levels > 1 else conv_norm(width, 2 * width, 3)
        self.inner = nn.Sequential(
            nn.MaxPool2d(2), inner, nn.ConvTranspose2d(2 * width, width, 4, 2, 1)
        )
        self.up = nn.Sequential(conv_norm(2 * width, width, 3), nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        return self.up(torch.cat([x, self.inner(x)], 1))


def video_classifier() -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in (3, 24), (24, 48), (48, 96):
        layers += [nn.Conv3d(before, after, 3, padding=1), nn.ReLU(), nn.MaxPool3d(2)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(96, 100))


class Case(NamedTuple):
    title: str
    make: Callable[[], nn.Module]
    shape: tuple[int, ...]
    free_dims: tuple[int, ...] = ()  # exported as dynamic sizes


def text_case(title: str, make: Callable[[], nn.Module], batch: int, tokens: int) -> Case:
    return Case(f"{title}, {batch} x {tokens} tokens", make, (2, batch, tokens), (1, 2))


def image_case(title: str, name: str) -> Case:
    return Case(f"{title}, 224x224", partial(published.from_timm, name), (1, 3, 224, 224), (0,))


def mlp_case(widths: list[int], activation: type[nn.Module], batch: int = 1) -> Case:
    title = f"MLP {'-'.join(map(str, widths))}, {activation.__name__}, batch {batch}"
    return Case(title, partial(mlp, widths, activation), (batch, widths[0]))


CASES = {
    "relu": mlp_case([32, 128, 128, 8], nn.ReLU),
    "tanh": mlp_case([17, 64, 64, 6], nn.Tanh),
    "gelu": mlp_case([48, 96, 96, 96, 12], nn.GELU),
    "silu": mlp_case([10, 50, 50, 50, 3], nn.SiLU),
    "elu": mlp_case([60, 256, 128, 12], nn.ELU),
    "wide": mlp_case([784, 1024, 1024, 10], nn.ReLU, 64),
    "resnet": Case("ResNet-18, 224x224", resnet18, (1, 3, 224, 224)),
    "mobilenet": Case("MobileNetV2, 224x224", mobilenet_v2, (1, 3, 224, 224)),
    "encoder": Case("encoder, 6 x 384, 64 tokens", encoder, (1, 64, 384)),
    "decoder": Case("decoder, 4 x 256, 128 tokens", decoder, (1, 128, 256)),
    "lstm": Case("LSTM, 2 x 256, 100 steps", Tagger, (1, 100, 80)),
    "conv1d": Case("15 1-D convolutions, 2,000 samples", dilated_convolutions, (1, 8, 2000)),
    "unet": Case("U-Net, 3 levels, 160x160", partial(UNet, 3, 24, 3), (1, 3, 160, 160)),
    "video": Case("three 3-D convolutions, 16x56x56", video_classifier, (1, 3, 16, 56, 56)),
    "minilm": text_case("MiniLM-L6", published.minilm, 1, 24),
    "minilm8": text_case("MiniLM-L6", published.minilm, 8, 128),
    "bert": text_case("BERT-base", published.bert, 1, 24),
    "distilgpt2": text_case("distilgpt2", published.distilgpt2, 1, 32),
    "llama": text_case("8 layers of SmolLM2", published.smollm2, 1, 64),
    "resnet50": image_case("timm's ResNet-50", "resnet50"),
    "vit": image_case("timm's ViT-S/16", "vit_small_patch16_224"),
    "convnext": image_case("timm's ConvNeXt-T", "convnext_tiny"),
    "mobilenet3": image_case("timm's MobileNetV3-L", "mobilenetv3_large_100"),
    "efficientnet": image_case("timm's EfficientNet-B0", "efficientnet_b0"),
    "whisper": Case("Whisper-tiny's encoder, 30 s", published.whisper_encoder, (1, 80, 3000), (0,)),
    "wav2vec2": Case("wav2vec2-base, 2 s", published.wav2vec2, (1, 32000), (0,)),
}
