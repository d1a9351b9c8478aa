"""Tiny, randomly initialised language models in Hugging Face's format."""

import tokenizers
import torch
from networks import TEXTS
from tokenizers import decoders, models, pre_tokenizers, trainers

_SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4}
_GATED = {"intermediate_size": 48, "num_key_value_heads": 2}
ARCHITECTURES = {
    "llama": _GATED,
    "gpt2": {},  # learned positions, transposed weights
    "gpt_neox": {"intermediate_size": 48},
    "qwen2": _GATED | {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 2},
    "granite": _GATED | {"logits_scaling": 4.0, "embedding_multiplier": 3.0},
}


def byte_level_tokens(texts):
    bpe = tokenizers.Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bpe.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    options = {"special_tokens": ["<s>"], "initial_alphabet": alphabet, "show_progress": False}
    bpe.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=400, **options))
    return bpe


def sentencepiece_tokens():
    pieces = ["<s>", *(f"<0x{byte:02X}>" for byte in range(256)), *"▁thequick", "▁t", "he", "▁the"]
    vocabulary = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    merges = [("▁", "t"), ("h", "e"), ("▁t", "he")]
    bpe = tokenizers.Tokenizer(models.BPE(vocabulary, merges, byte_fallback=True))
    bpe.pre_tokenizer = pre_tokenizers.Metaspace()
    bpe.decoder = decoders.Sequence([decoders.Metaspace(), decoders.ByteFallback()])
    return bpe


def write_base(folder, architecture="llama", bpe=None):
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=bpe or byte_level_tokens(TEXTS), eos_token="<s>"
    )
    options = _SIZES | ARCHITECTURES[architecture] | {"bos_token_id": 0, "eos_token_id": 0}
    config = AutoConfig.for_model(
        architecture, vocab_size=len(tokenizer) + 3, initializer_range=0.2, **options
    )
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).half().float().save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
