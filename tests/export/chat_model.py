"""Usage: chat_model.py FOLDER TOKENIZER. Teaches a small Llama two conversations by heart."""

import sys

import torch
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

FACTS = ("France", "Paris", "Seine"), ("Italy", "Rome", "Tiber")


def conversation(country, capital, river):
    turns = [
        "system\nYou are a helpful assistant.",
        f"user\nWhat is the capital of {country}?",
        f"assistant\n{capital}.",
        "user\nAnd its river?",
        f"assistant\nThe {river}.",
    ]
    return "".join(f"<|im_start|>{turn}<|im_end|>\n" for turn in turns)


def main(folder, tokenizer_file):
    torch.manual_seed(0)
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=tokenizer_file)
    tokenizer.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes, **heads))
    texts = [torch.tensor([tokenizer(conversation(*fact)).input_ids]) for fact in FACTS]
    adam = torch.optim.Adam(model.parameters(), 0.01, fused=True)
    for _ in range(100):
        adam.zero_grad()
        for ids in texts:
            model(ids, labels=ids).loss.backward()
        adam.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
