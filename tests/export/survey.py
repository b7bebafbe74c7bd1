"""Usage: survey.py FOLDER [NAME...]. The published architectures that doc/coverage.md counts.

They are those of architectures.py and many more, each small and with random weights, in the form
of make_samples.py's. These others are exported as they are for one shape, with default options.
"""

import sys
import warnings
from pathlib import Path

import timm
import torch
import torchvision
import transformers as hf
from architectures import ARCHITECTURES, sentences, with_statistics
from features import Call
from make_samples import write
from torch import randint, randn
from torch.utils._pytree import tree_leaves

# A configuration takes each of these that it has, and so do those nested in it.
SMALL = {
    **dict.fromkeys(("hidden_size", "d_model", "n_embd", "embedding_size"), 32),
    **dict.fromkeys(("intermediate_size", "d_ff", "ffn_dim", "moe_intermediate_size"), 48),
    **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim", "ffn_hidden_size"), 48),
    **dict.fromkeys(("num_hidden_layers", "encoder_layers", "decoder_layers", "num_layers"), 1),
    **dict.fromkeys(("num_decoder_layers", "pad_token_id", "bos_token_id", "eos_token_id"), 1),
    **dict.fromkeys(("num_attention_heads", "num_key_value_heads", "num_heads"), 4),
    **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads"), 4),
    **{"vocab_size": 99, "head_dim": 8, "d_kv": 8, "image_size": 32, "patch_size": 8},
    **{"use_cache": False, "decoder_start_token_id": 1},
}


class Tensors(torch.nn.Module):
    """Returns just the tensors of a network's result, since not every class can be saved."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, inputs):
        positional = [inputs["x"]] if "x" in inputs else []
        result = self.network(*positional, **{k: x for k, x in inputs.items() if k != "x"})
        return [leaf for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]


def small_options(config):
    options = {key: SMALL[key] for key, x in vars(config).items() if key in SMALL}
    for key in config.sub_configs:
        if key in ("text_config", "vision_config", "audio_config"):
            options[key] = small_options(getattr(config, key))
    return options


def program(network, inputs):
    return Tensors(with_statistics(network)).eval(), [Call((inputs(),), {}) for _ in "ab"], None


def transformer(kind, inputs, head="AutoModel", **options):
    def make():
        config = hf.AutoConfig.for_model(
            kind, **{**small_options(hf.AutoConfig.for_model(kind)), **options}
        )
        return program(getattr(hf, head).from_config(config), inputs)

    return {kind: make}


def text():
    return sentences(2, 8).kwargs


def translation():
    return {**text(), "decoder_input_ids": randint(3, 99, (2, 5))}


def pictures(side=32, name="pixel_values"):
    return lambda: {name: randn(2, 3, side, side)}


def captions():
    return {**text(), **pictures()()}


def waves():
    return {"input_values": randn(2, 400)}


def speech(*shape):
    return lambda: {"input_features": randn(2, *shape), "decoder_input_ids": randint(3, 99, (2, 5))}


def each(kinds, inputs, head="AutoModel", **options):
    return {kind: transformer(kind, inputs, head, **options)[kind] for kind in kinds.split()}


def from_timm(name, side=64, **options):
    return {name: lambda: program(timm.create_model(name, **options), pictures(side, "x"))}


def from_torchvision(name, inputs, **options):
    return {name: lambda: program(torchvision.models.get_model(name, **options), inputs)}


WAVES = {"conv_dim": (8, 8), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
STAGES = {"depths": [1, 1, 1, 1], "hidden_sizes": [8, 16, 24, 32]}
QUERIES = {"num_queries": 6, "backbone": None}


def backbone(*stages):
    return hf.ResNetConfig(embedding_size=8, **STAGES, out_indices=list(stages))


def recording():
    return {"input_values": randn(2, 1, 160)}


SURVEY = {
    **each("electra deberta-v2 modernbert xlm-roberta mobilebert convbert roformer", text),
    **each("gpt_neox opt bloom falcon mistral gemma2 gemma3_text", text, "AutoModelForCausalLM"),
    **each("phi3 qwen2 olmo2 starcoder2 cohere mamba", text, "AutoModelForCausalLM"),
    **each("gptj", text, "AutoModelForCausalLM", rotary_dim=4, n_head=4, n_layer=1),
    **each("mixtral", text, "AutoModelForCausalLM", experts_implementation="batched_mm"),
    **each("t5 bart marian pegasus m2m_100", translation, "AutoModelForSeq2SeqLM"),
    **each("whisper", speech(80, 20), max_source_positions=10),
    **each("speech_to_text", speech(20, 80), conv_channels=16),
    **each("hubert wavlm wav2vec2-conformer", waves, **WAVES, num_conv_pos_embeddings=16),
    **each("audio-spectrogram-transformer", lambda: {"input_values": randn(2, 24, 128)},
           max_length=24),
    **each("dac", recording, encoder_hidden_size=4, downsampling_ratios=[2, 4], n_codebooks=2,
           decoder_hidden_size=16, codebook_size=16),
    **each("clip siglip", captions),
    **each("deit beit", pictures()),
    **each("dinov2", pictures(48)),
    **each("swinv2", pictures(), embed_dim=8, depths=[2, 1], num_heads=[2, 2], patch_size=4,
           window_size=4),
    **each("convnextv2", pictures(64), **STAGES, patch_size=4),
    **each("segformer", pictures(64), "AutoModelForSemanticSegmentation", **STAGES,
           num_attention_heads=[1, 2, 2, 4], decoder_hidden_size=16),
    **each("dpt", pictures(), "AutoModelForDepthEstimation", num_hidden_layers=4,
           backbone_out_indices=[0, 1, 2, 3], neck_hidden_sizes=[8] * 4, fusion_hidden_size=8),
    **each("videomae", lambda: {"pixel_values": randn(2, 4, 3, 32, 32)}, num_frames=4),
    **each("yolos", pictures(48), "AutoModelForObjectDetection", image_size=[32, 32],
           num_hidden_layers=2),
    **each("detr conditional_detr", pictures(64), "AutoModelForObjectDetection", **QUERIES,
           backbone_config=backbone(4)),
    **each("deformable_detr", pictures(64), "AutoModelForObjectDetection", **QUERIES,
           backbone_config=backbone(2, 3, 4), d_model=64, decoder_layers=2),
    **each("rt_detr", pictures(64), "AutoModelForObjectDetection", num_queries=6,
           backbone_config=backbone(2, 3, 4), encoder_in_channels=[16, 24, 32],
           encoder_hidden_dim=32, decoder_in_channels=[32] * 3, initializer_range=0.2),
    **each("owlvit", captions, "AutoModelForZeroShotObjectDetection", projection_dim=32),
    **from_timm("test_nfnet"),
    **from_timm("test_byobnet"),
    **from_timm("regnety_002"),
    **from_timm("ghostnet_050"),
    **from_timm("mobilevit_xxs"),
    **from_timm("edgenext_xx_small", depths=(1, 2, 2, 2)),
    **from_timm("poolformer_s12"),
    **from_timm("xcit_nano_12_p16_224", depth=1),
    **from_timm("eva02_tiny_patch14_224", 28, img_size=28, depth=1),
    **from_timm("maxvit_pico_rw_256", img_size=64),
    **from_torchvision("mnasnet0_5", pictures(64, "x")),
    **from_torchvision("lraspp_mobilenet_v3_large", pictures(64, "x"), weights_backbone=None),
    **from_torchvision("raft_small", lambda: {
        "image1": randn(1, 3, 128, 128), "image2": randn(1, 3, 128, 128), "num_flow_updates": 1}),
}  # fmt: skip


def main(folder, *names):
    warnings.simplefilter("ignore")
    hf.logging.set_verbosity_error()
    torch.set_num_threads(1)
    everything = {**ARCHITECTURES, **SURVEY}
    for name in names or everything:
        write(Path(folder), name, everything[name], decomposes=False, keeps_state=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
