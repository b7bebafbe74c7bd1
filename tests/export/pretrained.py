"""Published models with their real weights, as features.py gives its programs."""

import safetensors.torch
import timm
import torch
import transformers as hf
from architectures import free, images
from features import Call


def text(model):
    def sentences(count, length):
        ids = torch.randint(1000, 20000, (count, length))
        return Call((), {"input_ids": ids, "attention_mask": torch.ones_like(ids)})

    return model.eval(), [sentences(2, 5), sentences(1, 9)], [{0: free, 1: free}] * 2


def minilm(folder):
    return text(hf.AutoModel.from_pretrained(folder))


def distilgpt2(folder):
    return text(hf.AutoModelForCausalLM.from_pretrained(folder, use_cache=False))


def resnet18(folder):
    model = timm.create_model("resnet18")
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    _, calls, sizes = images(model, (224, 160))
    model.load_state_dict(weights)
    return model, calls, sizes


PRETRAINED = {
    "sentence-transformers/all-MiniLM-L6-v2": minilm,
    "distilbert/distilgpt2": distilgpt2,
    "timm/resnet18.a1_in1k": resnet18,
}
