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


def losses_after(position, model, ids):
    wanted = ids[position + 1 :]
    logits = model(ids[None, :-1], logits_to_keep=len(wanted)).logits[0]
    return torch.nn.functional.cross_entropy(logits, wanted, reduction="none")


def main(folder, tokenizer_file):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=tokenizer_file)
    tokenizer.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes, **heads))
    texts = [torch.tensor(tokenizer(conversation(*fact)).input_ids) for fact in FACTS]
    country = next(i for i, (a, b) in enumerate(zip(*texts)) if a != b)
    adam = torch.optim.Adam(model.parameters(), 0.003, fused=True)
    for _ in range(1000):
        losses = torch.cat([losses_after(country, model, ids) for ids in texts])
        if losses.max() < 0.05:
            break
        adam.zero_grad()
        losses.mean().backward()
        adam.step()
    else:
        sys.exit("the model has not learnt the replies")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
