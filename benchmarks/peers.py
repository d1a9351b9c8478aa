"""What people do today to give a language model a voice: LoRA with a name, or a prompt of lines."""

import copy
import random
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from pagenerator import Decoding, Prompt
from pagenerator.corpus import Pair
from pagenerator.decoding.guidance import TEMPERATURE
from pagenerator.model.settings import PRESETS

BASE = PRESETS["base"]["base"]
BATCH, RATE, LINES = 16, 1e-3, 20
QUERY_TOKENS, REPLY_TOKENS = 32, 40  # as ours


class Peer:
    """The base, asked to go on from "A: query", a line end, and the speaker's name."""

    def __init__(self) -> None:
        self.model = AutoModelForCausalLM.from_pretrained(BASE, dtype=torch.float32)
        self.tokenizer = AutoTokenizer.from_pretrained(BASE)
        self.line_ends = [i for t, i in self.tokenizer.vocab.items() if "Ċ" in t]

    def preface(self, speaker: str) -> list[int]:
        """What stands before each of this speaker's prompts."""
        return []

    def ids(self, text: str) -> list[int]:
        return self.tokenizer(text).input_ids

    def prompt(self, query: str, speaker: str) -> list[int]:
        said = self.ids(" " + " ".join(query.split()))[-QUERY_TOKENS:]
        return self.ids("A:") + said + self.ids(f"\n{speaker}:")

    @torch.inference_mode()
    def respond(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[str]:
        """Sampled at our temperature and within our limit of length."""
        torch.manual_seed(0)
        replies = {}
        for speaker in sorted({str(prompt.speaker) for prompt in prompts}):
            preface = self.preface(speaker)
            read = self.model(torch.tensor([preface]), use_cache=True) if preface else None
            own = sorted((p for p in prompts if p.speaker == speaker), key=lambda p: len(p.query))
            for start in range(0, len(own), BATCH):
                batch = own[start : start + BATCH]
                rows = [self.prompt(prompt.query, speaker) for prompt in batch]
                longest = max(map(len, rows))
                tokens = torch.tensor([preface + [0] * (longest - len(r)) + r for r in rows])
                options = {}
                if read:
                    options["cache"] = copy.deepcopy(read.past_key_values)
                    options["cache"].batch_repeat_interleave(len(batch))
                written = self.model.generate(
                    input_ids=tokens,
                    attention_mask=tokens != 0,
                    do_sample=True,
                    temperature=TEMPERATURE,
                    min_new_tokens=1,
                    max_new_tokens=decoding.max_tokens,
                    eos_token_id=self.line_ends,
                    pad_token_id=0,
                    **options,
                )
                texts = self.tokenizer.batch_decode(written[:, tokens.shape[1] :], True)
                replies.update(zip(batch, map(str.strip, texts), strict=True))
        return [replies[prompt] for prompt in prompts]


class Prompted(Peer):
    """No training: the prompt holds some of the speaker's exchanges."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        super().__init__()
        self._pairs = pairs

    def preface(self, speaker: str) -> list[int]:
        own = random.Random(0).sample([p for p in self._pairs if p.speaker == speaker], LINES)
        return [token for pair in own for part in _example(self, pair) for token in part]


class Tuned(Peer):
    """LoRA on every linear layer. The adapter is trained once, and kept in `out`."""

    def __init__(self, pairs: Sequence[Pair], out: Path, minutes: float) -> None:
        super().__init__()
        if out.exists():
            adapted = PeftModel.from_pretrained(self.model, out)
        else:
            torch.manual_seed(0)
            adapters = LoraConfig(r=8, lora_alpha=8, target_modules="all-linear")
            adapted = get_peft_model(self.model, adapters)
            self._train([_example(self, pair) for pair in pairs], minutes)
            adapted.save_pretrained(out)
        self.model = adapted.merge_and_unload()

    def _train(self, examples: list[tuple[list[int], list[int]]], minutes: float) -> None:
        examples.sort(key=lambda example: sum(map(len, example)))
        batches = [examples[start : start + BATCH] for start in range(0, len(examples), BATCH)]
        random.Random(0).shuffle(batches)
        trained = [weight for weight in self.model.parameters() if weight.requires_grad]
        optimiser, started = torch.optim.AdamW(trained, fused=True), time.perf_counter()
        for step in count():
            left = 1 - (time.perf_counter() - started) / (60 * minutes)
            if left <= 0:
                print(f"LoRA made {step / len(batches):.2f} passes.")
                return
            batch = batches[step % len(batches)]
            longest = sum(map(len, batch[-1]))
            tokens = torch.tensor([p + r + [0] * (longest - len(p + r)) for p, r in batch])
            wanted = (torch.arange(longest) >= torch.tensor([[len(p)] for p, _ in batch])) & (
                tokens != 0
            )
            states = self.model.model(tokens[:, :-1], use_cache=False).last_hidden_state
            logits = self.model.lm_head(states[wanted[:, 1:]])
            torch.nn.functional.cross_entropy(logits, tokens[wanted]).backward()
            torch.nn.utils.clip_grad_norm_(trained, 1.0)
            optimiser.param_groups[0]["lr"] = RATE * min(1, (step + 1) / 10, left / 0.6)
            optimiser.step()
            optimiser.zero_grad()


def _example(peer: Peer, pair: Pair) -> tuple[list[int], list[int]]:
    reply = peer.ids(" " + " ".join(pair.reply.split()))[:REPLY_TOKENS] + peer.ids("\n")
    return peer.prompt(pair.query, pair.speaker), reply
