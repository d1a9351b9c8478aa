"""Perplexity of replies under distilgpt2, which no system here is trained on or tuned to.

Usage: fluency.py SOURCE MODEL... scores the models' replies to test queries, and the real ones.
"""

import math
import sys
from collections.abc import Sequence

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import pagenerator
from pagenerator.evaluation.examples import Examples

JUDGE = "distilbert/distilgpt2"
REPLIES, BATCH, TOKENS = 500, 32, 64


@torch.inference_mode()
def fluency(replies: Sequence[str]) -> float:
    """The perplexity, for each token, of replies that stand alone. Lower is more fluent."""
    tokenizer = AutoTokenizer.from_pretrained(JUDGE)
    model = AutoModelForCausalLM.from_pretrained(JUDGE)
    texts = tokenizer([" ".join(reply.split()) for reply in replies]).input_ids
    rows, edge = sorted((ids[:TOKENS] for ids in texts if ids), key=len), tokenizer.eos_token_id
    total = 0.0
    for start in range(0, len(rows), BATCH):
        batch = rows[start : start + BATCH]
        tokens = torch.tensor(
            [[edge, *ids] + [edge] * (len(batch[-1]) - len(ids)) for ids in batch]
        )
        logits = model(tokens[:, :-1]).logits.flatten(0, 1)
        total += torch.nn.functional.cross_entropy(
            logits, tokens[:, 1:].flatten(), ignore_index=edge, reduction="sum"
        ).item()
    return math.exp(total / sum(map(len, rows)))


def main() -> None:
    """Print a line for the real replies, and one for each model."""
    models = [pagenerator.load(folder) for folder in sys.argv[2:]]
    corpus = pagenerator.read_corpus([sys.argv[1]], None, [model.provenance for model in models])
    examples = Examples(corpus, "test", REPLIES, known=[model.speakers for model in models])
    print(f"real replies: {fluency([pair.reply for pair in examples.pairs]):.1f}")
    for model in models:
        replies = model.respond(examples.prompts, model.evaluation_decoding)
        print(f"{model.name}: {fluency(replies):.1f}")


if __name__ == "__main__":
    main()
