"""Published architectures in small random configurations, as features.py gives its programs."""

import timm
import torch
import torchvision
import transformers as hf
from features import Call
from torch.export import Dim

free = Dim.DYNAMIC
LAYERS = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
}
TEXT = {**LAYERS, "vocab_size": 99, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
DECODER = {**TEXT, "num_key_value_heads": 2, "use_cache": False}


def sentences(count, length):
    mask = torch.ones(count, length, dtype=torch.int64)
    mask[-1, length // 2 :] = 0
    return Call((), {"input_ids": torch.randint(3, 99, (count, length)), "attention_mask": mask})


def text(model):
    calls = [sentences(2, 7), sentences(3, 12), sentences(5, 4)]
    return model.eval(), calls, [{0: free, 1: free}] * 2


def with_statistics(model):
    """Fresh batch norms and layer scales change nothing, or hide whole blocks."""
    for name, tensor in model.state_dict().items():
        if name.endswith(("running_var", "gamma", "layer_scale", "bn2.weight", "bn3.weight")):
            tensor.uniform_(0.5, 1.5)
        elif name.endswith("running_mean"):
            tensor.normal_(0, 0.1)
    return model.eval()


def images(model, sides=(64, 96, 80)):
    calls = [(torch.randn(count, 3, side, side),) for count, side in zip((2, 3, 2), sides)]
    is_resizable = len(set(sides)) > 1
    return (
        with_statistics(model),
        calls,
        [{0: free, 2: free, 3: free} if is_resizable else {0: free}],
    )


def fixed_images(model, side=32):
    return images(model, (side,) * 3)


def sounds(model, *shapes):
    varying = {dim: free for dim, sizes in enumerate(zip(*shapes)) if len(set(sizes)) > 1}
    return model.eval(), [(torch.randn(shape),) for shape in shapes], [varying]


def whisper():
    heads = {"encoder_attention_heads": 4, "decoder_attention_heads": 4}
    config = hf.WhisperConfig(
        d_model=32, encoder_layers=2, decoder_layers=1, max_source_positions=10, **heads
    )
    return sounds(hf.WhisperModel(config).encoder, (2, 80, 20), (3, 80, 20))


def wav2vec2():
    convolutions = {"conv_dim": (8, 8), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
    config = hf.Wav2Vec2Config(**LAYERS, **convolutions, num_conv_pos_embeddings=16)
    return sounds(hf.Wav2Vec2Model(config), (2, 400), (3, 730))


def from_timm(name, **options):
    return timm.create_model(name, num_classes=10, **options)


SMALL_IMAGES = {**LAYERS, "image_size": 32, "patch_size": 8}
models = torchvision.models

ARCHITECTURES = {
    "bert": lambda: text(hf.BertModel(hf.BertConfig(**TEXT))),
    "distilbert": lambda: text(
        hf.DistilBertModel(
            hf.DistilBertConfig(vocab_size=99, dim=32, n_layers=2, n_heads=4, hidden_dim=48)
        )
    ),
    "roberta": lambda: text(hf.RobertaForSequenceClassification(hf.RobertaConfig(**TEXT))),
    "albert": lambda: text(hf.AlbertModel(hf.AlbertConfig(**TEXT, embedding_size=16))),
    "mpnet": lambda: text(hf.MPNetModel(hf.MPNetConfig(**TEXT))),
    "t5_encoder": lambda: text(
        hf.T5EncoderModel(
            hf.T5Config(vocab_size=99, d_model=32, d_kv=8, d_ff=48, num_layers=2, num_heads=4)
        )
    ),
    "gpt2": lambda: text(
        hf.GPT2LMHeadModel(
            hf.GPT2Config(vocab_size=99, n_embd=32, n_layer=2, n_head=4, use_cache=False)
        )
    ),
    "llama": lambda: text(hf.LlamaForCausalLM(hf.LlamaConfig(**DECODER))),
    "qwen3": lambda: text(hf.Qwen3ForCausalLM(hf.Qwen3Config(**DECODER, head_dim=8))),
    "phi": lambda: text(hf.PhiForCausalLM(hf.PhiConfig(**DECODER))),
    "whisper_encoder": whisper,
    "wav2vec2": wav2vec2,
    "vit": lambda: fixed_images(hf.ViTModel(hf.ViTConfig(**SMALL_IMAGES))),
    "clip_vision": lambda: fixed_images(hf.CLIPVisionModel(hf.CLIPVisionConfig(**SMALL_IMAGES))),
    "convnext": lambda: images(
        from_timm("convnext_atto", depths=(1, 1, 1, 1), dims=(8, 16, 24, 32))
    ),
    "efficientnet": lambda: images(from_timm("test_efficientnet")),
    "swin": lambda: fixed_images(
        from_timm(
            "swin_tiny_patch4_window7_224",
            img_size=32,
            window_size=4,
            embed_dim=12,
            depths=(2, 2),
            num_heads=(2, 4),
        )
    ),
    "mixer": lambda: fixed_images(
        timm.models.MlpMixer(10, 32, patch_size=8, num_blocks=2, embed_dim=16)
    ),
    "resnet": lambda: images(from_timm("test_resnet")),
    "mobilenet_v3": lambda: images(models.mobilenet_v3_small(num_classes=10, width_mult=0.25)),
    "shufflenet": lambda: images(models.ShuffleNetV2([2, 2, 2], [8, 16, 24, 32, 40], 10)),
    "densenet": lambda: images(models.DenseNet(4, (2, 2), 8, num_classes=10)),
    "squeezenet": lambda: fixed_images(models.squeezenet1_1(num_classes=10), 64),
}
