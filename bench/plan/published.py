"""Published architectures at their real sizes. Their weights are random, which costs the same."""

from torch import Tensor, nn


class Text(nn.Module):
    """Takes the ids and the attention mask stacked, and returns the model's first result."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        return self.model(input_ids=x[0], attention_mask=x[1])[0]


def minilm() -> nn.Module:
    from transformers import BertConfig, BertModel

    sizes = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6}
    return Text(BertModel(BertConfig(**sizes), add_pooling_layer=False))


def bert() -> nn.Module:
    from transformers import BertConfig, BertModel

    return Text(BertModel(BertConfig(), add_pooling_layer=False))


class Audio(nn.Module):
    """Returns the model's first result."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        return self.model(x)[0]


def whisper_encoder() -> nn.Module:
    from transformers import WhisperConfig, WhisperModel

    return Audio(WhisperModel(WhisperConfig()).encoder)


def wav2vec2() -> nn.Module:
    from transformers import Wav2Vec2Config, Wav2Vec2Model

    return Audio(Wav2Vec2Model(Wav2Vec2Config()))


def distilgpt2() -> nn.Module:
    from transformers import GPT2Config, GPT2LMHeadModel

    return Text(GPT2LMHeadModel(GPT2Config(n_layer=6, use_cache=False)))


def smollm2() -> nn.Module:
    """The first 8 of SmolLM2-135M's 30 Llama layers."""
    from transformers import LlamaConfig, LlamaModel

    sizes = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 8}
    heads = {"num_attention_heads": 9, "num_key_value_heads": 3}
    return Text(LlamaModel(LlamaConfig(**sizes, **heads, use_cache=False)))


def from_timm(name: str) -> nn.Module:
    import timm

    net = timm.create_model(name)
    # A block that starts at zero would be nothing for an optimizer to keep.
    for module in net.modules():
        if isinstance(module, nn.BatchNorm2d):
            nn.init.uniform_(module.weight, 0.3, 0.6)
    return net
