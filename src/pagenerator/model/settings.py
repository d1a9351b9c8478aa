"""Every setting of a training run, with its default, and the presets."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from pagenerator.corpus import Reading
from pagenerator.errors import InputError, describe_invalid
from pagenerator.model.variants import VARIANTS, Variant

# The defaults of `Settings` are the small preset; the others list where they differ.
PRESETS: dict[str, dict[str, Any]] = {
    "small": {},
    "tiny": {
        "vocabulary": 1000,
        "min_token_count": 2,
        "word_size": 32,
        "speaker_size": 16,
        "encoder_size": 32,
        "decoder_size": 64,
        "latent_size": 8,
        "bow_size": 32,
        "dropout": 0.0,
        "batch_size": 32,
        "learning_rate": 1e-2,
        "sampled_tokens": 0,
        "precision": "fp32",
        "steps": 300,
    },
    "base": {
        "base": "HuggingFaceTB/SmolLM2-135M",
        "encoder_size": 32,
        "latent_size": 16,
        "bow_size": 32,
        "dropout": 0.0,
        "sampled_tokens": 4096,
        "batch_size": 32,
        "learning_rate": 2e-3,
        "speaker_rate": 10.0,
        "epochs": 2,
        "valid_pairs": 400,
    },
    "paper": {
        "vocabulary": 20_000,
        "min_token_count": 2,
        "word_size": 300,
        "speaker_size": 128,
        "encoder_size": 256,
        "decoder_size": 512,
        "latent_size": 128,
        "bow_size": 400,
        "tie_embeddings": False,
        "dropout": 0.0,
        "learning_rate": 2e-4,
        "weight_decay": 0.0,
        "decay_share": 0.1,
        "anneal_steps": 100_000,
        "anneal_share": 0.5,
        "sampled_tokens": 1024,
        "minutes": None,
        "epochs": 250,
    },
}
LSTM_SETTINGS = {"vocabulary", "min_token_count", "word_size", "decoder_size", "tie_embeddings"}
BASE_SETTINGS = {"base", "base_revision", "base_layers", "lora_rank"}


class Settings(BaseModel):
    """What to train and how. Make one with `Settings.create`, which applies the presets."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    preset: str = "small"
    """The defaults for all other settings: `tiny`, `small`, `paper`, or `base` with a base."""
    model: str = "guided"
    """The variant to train."""
    seed: int = 0
    """Fixes the initial weights, the order of examples and all noise."""
    data: Reading = Field(default_factory=Reading)
    """How the sources are read: the reading options, as a table."""

    base: str | None = Field(None, min_length=1)
    """A causal language model to use in place of the LSTM: its Hugging Face name, or a folder."""
    base_revision: str | None = None
    """The base's branch, tag or commit. A model stores the one that it was trained on."""
    base_layers: int = Field(6, ge=1)
    """How many of the base's layers, from the top, are adapted and conditioned."""
    lora_rank: int = Field(8, ge=1, le=1024)
    """The rank of their adapters."""

    vocabulary: int = Field(8000, ge=300, le=1_000_000)
    """The most subword tokens."""
    min_token_count: int = Field(8, ge=1)
    """A subword must occur this often to become a token."""
    query_tokens: int = Field(32, ge=1, le=4096)
    """The network reads this many tokens from the end of a query."""
    reply_tokens: int = Field(40, ge=1, le=4096)
    """The network trains on this many tokens from the start of a reply."""

    word_size: int = Field(192, ge=1, le=8192)
    """Width of a token's embedding."""
    speaker_size: int = Field(64, ge=1, le=8192)
    """Width of a speaker's embedding."""
    encoder_size: int = Field(128, ge=1, le=8192)
    """Units of the encoder, in each direction."""
    decoder_size: int = Field(256, ge=1, le=8192)
    """Units of the decoder."""
    latent_size: int = Field(32, ge=1, le=8192)
    """Dimensions of z."""
    bow_size: int = Field(128, ge=1, le=8192)
    """Hidden units of the BOW head."""
    bias_rank: int = Field(10, ge=1, le=8192)
    """Rank of `fact-bias`'s speaker bias."""
    tie_embeddings: bool = True
    """Use the token embeddings as the output layer."""

    gamma1: float = Field(0.2, gt=0)
    """R1's margin, in nats."""
    gamma2: float = Field(0.02, gt=0)
    """R2's margin."""
    r2_on: Literal["deviation", "variance"] = "deviation"
    """Whether R2 compares standard deviations or variances."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """Dropout on token embeddings and decoder outputs."""
    sampled_tokens: int = Field(1024, ge=0)
    """Tokens in each step's sampled softmax; 0 is the exact softmax."""

    speaker_dropout: float = Field(0.15, ge=0, lt=1)
    """Guided models: the share of examples trained as the unknown speaker."""
    speaker_decay: float = Field(10.0, ge=0)
    """Guided models: how hard a speaker with few replies is pulled toward the unknown one."""
    guided_bow: float = Field(0.3, ge=0)
    """`guided`: the weight of the BOW loss, which is 1 in the paper's models."""
    guided_noise: float = Field(0.6, ge=0, le=5)
    """`guided`: the default scale of z's noise in replies, which is 1 in the paper's models."""

    steps: int | None = Field(None, ge=1)
    """Train for this many steps, with no early stop, and no time limit unless one is given."""
    minutes: float | None = Field(15.0, gt=0)
    """Train for at most this long."""
    epochs: float = Field(12, gt=0)
    """Without `steps`: the most passes over the data, each counted as 50 steps at least."""
    patience: int = Field(2, ge=1)
    """Without `steps`: wind down after this many validations in a row bring no gain."""
    valid_pairs: int | None = Field(None, ge=1)
    """Validate on no more than this many pairs."""

    batch_size: int = Field(128, ge=1, le=65_536)
    """Pairs in a step, over all devices."""
    learning_rate: float = Field(1e-2, gt=0)
    """Adam's peak rate."""
    speaker_rate: float = Field(1.0, gt=0)
    """The speakers' embeddings learn this many times as fast."""
    weight_decay: float = Field(0.1, ge=0)
    """Decoupled weight decay of matrices."""
    clip_norm: float = Field(25.0, gt=0)
    """The longest gradient, of the loss for each pair."""
    warmup_steps: int = Field(50, ge=1)
    """The rate rises over this many steps, or a twentieth of the run if that is less."""
    decay_share: float = Field(0.6, gt=0, le=1)
    """The last share of the run, over which the rate falls to 0."""
    anneal_steps: int = Field(100_000, ge=1)
    """The KL weight reaches 1 after this many steps, or sooner by `anneal_share`."""
    anneal_share: float = Field(0.25, gt=0, le=1)
    """The KL weight reaches 1 after this share of the run, or sooner by `anneal_steps`."""

    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """`cpu`, `cuda` or `cuda:N`; `auto` takes a GPU when there is one."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """Of training's products; `auto` takes bf16 where the hardware has it."""
    log_every: int = Field(50, ge=1)
    """Steps between lines of `log.jsonl`."""

    @field_validator("model", "preset")
    @classmethod
    def _is_listed(cls, name: str, info: Any) -> str:
        names = VARIANTS if info.field_name == "model" else PRESETS
        if name not in names:
            raise ValueError(f"{name!r} is not one of {', '.join(names)}")
        return name

    @property
    def variant(self) -> Variant:
        """The switches of the chosen model."""
        return VARIANTS[self.model]

    @classmethod
    def create(cls, config: str | Path | None = None, **overrides: Any) -> Self:
        """The preset's settings, overridden by a TOML file's, overridden by the keywords.

        Raises:
            InputError: If the file is not TOML, or a setting is unknown or invalid.
        """
        chosen = chosen_settings(config, overrides)
        preset = chosen.setdefault("preset", "base" if BASE_SETTINGS & chosen.keys() else "small")
        if foreign := (LSTM_SETTINGS if preset == "base" else BASE_SETTINGS) & chosen.keys():
            raise InputError(
                f"{min(foreign)} does not go with the preset {preset!r}. "
                "Give the settings of an LSTM or of a base, but not both."
            )
        values = dict(PRESETS.get(str(preset), {}))
        if "steps" in chosen or "minutes" in chosen or "epochs" in chosen:
            values["steps"] = None  # a budget that is given replaces the preset's
        if (values | chosen).get("steps") is not None:
            values["minutes"] = None
        try:
            return cls.model_validate(values | chosen)
        except ValidationError as error:
            raise InputError(f"Invalid setting: {describe_invalid(error)}.") from None


def chosen_settings(config: str | Path | None, overrides: dict[str, Any]) -> dict[str, Any]:
    """The settings that the user named, in a TOML file or as keywords other than None."""
    chosen: dict[str, Any] = {}
    if config is not None:
        try:
            chosen = tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"Cannot read the settings in {config} as TOML: {error}") from None
    for name, value in overrides.items():
        if isinstance(value, Reading):
            value = value.model_dump(exclude_defaults=True)
        if isinstance(value, dict) and isinstance(chosen.get(name), dict):
            value = chosen[name] | value
        if value is not None:
            chosen[name] = value
    for name in chosen.keys() - Settings.model_fields.keys():
        near = difflib.get_close_matches(name, [*Settings.model_fields, *Reading.model_fields], 1)
        hint = "docs/training.md lists the settings."
        if near:
            table = " in the [data] table" if near[0] in Reading.model_fields else ""
            hint = f"Did you mean {near[0]!r}{table}?"
        raise InputError(f"There is no setting {name!r}. {hint}")
    return chosen
