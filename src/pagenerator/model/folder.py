"""The model folder: plain data that is safe to share and to load, and is never half written."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import from_json

from pagenerator.corpus import Provenance, Reading
from pagenerator.errors import InputError, describe_invalid
from pagenerator.model.base import find_base
from pagenerator.model.settings import Settings
from pagenerator.model.tokenizer import BaseTokenizer, Tokenizer
from pagenerator.speakers import Speaker, Speakers

if TYPE_CHECKING:
    from torch import Tensor

    from pagenerator.model.network import Network

FORMAT_VERSION = 1

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
SPEAKERS = "speakers.json"
CONVERSATIONS = "conversations.json"
LOG = "log.jsonl"
CHECKPOINT = "checkpoint.safetensors"
LOCK = ".lock"
_PARTIAL = ".partial"
_OWN = {CONFIG, WEIGHTS, TOKENIZER, SPEAKERS, CONVERSATIONS, LOG, CHECKPOINT}

_SPEAKER_LIST = TypeAdapter[list[Speaker]](Annotated[list[Speaker], Field(min_length=1)])


class TensorFile(NamedTuple):
    """The content of a safetensors file."""

    tensors: Mapping[str, "Tensor"]
    metadata: dict[str, str] | None = None


@dataclass(frozen=True)
class Description:
    """Everything about a model but its weights.

    Attributes:
        guidance: How far beyond the speaker's own distribution style 1 lies, from the unknown's.
        end_penalty: What the end token loses, in nats, in a guided model's replies.
        finished: Whether training ran to its end.
    """

    settings: Settings
    tokenizer: Tokenizer
    speakers: Speakers
    provenance: Provenance
    guidance: float
    end_penalty: float
    finished: bool

    def files(self) -> dict[str, str]:
        """The content of each of its files."""
        config = _Config(
            pagenerator_format=FORMAT_VERSION,
            finished=self.finished,
            guidance=self.guidance,
            end_penalty=self.end_penalty,
            settings=self.settings,
            data=_Data(fingerprint=self.provenance.fingerprint, reading=self.provenance.reading),
        )
        # The reading settings as typed can hold a phone number; the provenance's cannot.
        files = {
            CONFIG: config.model_dump_json(indent=2, exclude={"settings": {"data"}}) + "\n",
            SPEAKERS: _SPEAKER_LIST.dump_json(list(self.speakers), indent=1).decode() + "\n",
            CONVERSATIONS: self.provenance.model_dump_json(exclude={"fingerprint", "reading"}),
        }
        return files if self.settings.base else files | {TOKENIZER: self.tokenizer.to_json()}


class _Data(BaseModel):
    fingerprint: str
    reading: Reading


class _Config(BaseModel):
    pagenerator_format: int
    finished: bool
    guidance: float = Field(ge=0, allow_inf_nan=False)
    end_penalty: float = Field(ge=0, allow_inf_nan=False)
    settings: Settings
    data: _Data


def holds_model(folder: Path) -> bool:
    """Whether `folder` was written by a training run, as opposed to another program."""
    config = folder / CONFIG
    return config.is_file() and b'"pagenerator_format"' in config.read_bytes()


def is_vacant(folder: Path) -> bool:
    """Whether there is nothing in `folder` to lose."""
    leftovers = {LOCK, *(name + _PARTIAL for name in _OWN)}
    return not folder.exists() or all(path.name in leftovers for path in folder.iterdir())


def read_description(folder: Path) -> Description:
    """The description in `folder`.

    Raises:
        InputError: If it holds no model, a damaged one, or one of a newer format.
    """
    config = _read_config(folder)
    tokenizer: Tokenizer
    if base := config.settings.base:
        tokenizer = BaseTokenizer(find_base(base, config.settings.base_revision, beside=folder))
    else:
        with reading(folder / TOKENIZER) as path:
            tokenizer = Tokenizer.from_json(path.read_text(encoding="utf-8"))
    with reading(folder / CONVERSATIONS) as path:
        provenance = Provenance.model_validate(from_json(path.read_bytes()) | dict(config.data))
    settings = config.settings.model_copy(update={"data": provenance.reading})
    return Description(
        settings,
        tokenizer,
        read_speakers(folder),
        provenance,
        config.guidance,
        config.end_penalty,
        config.finished,
    )


def read_speakers(folder: Path) -> Speakers:
    """The speakers of the model in `folder`, for which its base is not needed."""
    _read_config(folder)
    with reading(folder / SPEAKERS) as path:
        return Speakers(_SPEAKER_LIST.validate_json(path.read_bytes()))


def _read_config(folder: Path) -> _Config:
    if not (folder / CONFIG).is_file():
        problem = f"has no {CONFIG}" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder} {problem}. Give the folder that `pagenerator train` wrote.")
    with reading(folder / CONFIG) as path:
        stored: Any = from_json(path.read_bytes())
        version = stored.get("pagenerator_format")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{folder} is a model of format {version}, newer than the format "
                f"{FORMAT_VERSION} that this version reads. Upgrade pagenerator."
            )
        return _Config.model_validate(stored)


def read_network(folder: Path, description: Description) -> "Network":
    """The network that `description`, of the same folder, describes."""
    from pagenerator.model.network import Network

    settings, tokenizer, speakers = (
        description.settings,
        description.tokenizer,
        description.speakers,
    )
    with reading(folder / WEIGHTS) as path:
        weights, metadata = read_tensors(path)
        if metadata == grown_from(speakers):  # a kill came between new voices and their names
            weights = {**weights, "voices": weights["voices"][: len(speakers) + 1]}
        return Network.restore(settings, tokenizer, len(speakers), weights)


def grown_from(speakers: Speakers) -> dict[str, str]:
    """The metadata of weights that hold these speakers' voices, and new ones after them."""
    ids = json.dumps([speaker.id for speaker in speakers])
    return {"grown_from": hashlib.sha256(ids.encode()).hexdigest()}


def read_tensors(path: Path) -> TensorFile:
    """The tensors in a safetensors file, which cannot hold code."""
    from safetensors import safe_open

    with safe_open(path, framework="pt") as file:
        return TensorFile(
            {name: file.get_tensor(name) for name in file.offset_keys()}, file.metadata()
        )


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Report whatever goes wrong while the file at `path` is parsed as damage to it."""
    try:
        yield path
    except InputError:
        raise
    except Exception as error:  # tokenizers raises nothing more specific
        cause = describe_invalid(error) if isinstance(error, ValidationError) else str(error)
        problem = f"is damaged ({' '.join(cause.split())[:300]})" if path.exists() else "is missing"
        raise InputError(
            f"{path} {problem}. Copy the model folder again, or train the model again."
        ) from None


def write(folder: Path, files: Mapping[str, str | TensorFile], *, anew: bool = False) -> None:
    """Put `files` in place, in order, once all of them are safely on disk.

    Args:
        anew: The files are another model's than the folder's, whose weights must not outlive them.

    Raises:
        InputError: If they cannot be written. The folder is then as it was.
    """
    from safetensors import SafetensorError

    partials = {name: folder / (name + _PARTIAL) for name in files}
    try:
        for name, content in files.items():
            _write_durably(partials[name], content)
        if anew:
            for name in (CHECKPOINT, WEIGHTS, TOKENIZER):
                (folder / name).unlink(missing_ok=True)
        for name, partial in partials.items():
            partial.replace(folder / name)
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"Cannot save to {folder} ({error}). What was saved before is intact. "
            "Make room on the disk, then run the command again (`train` with --resume)."
        ) from None
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)


def json_lines(records: list[dict[str, float]]) -> str:
    """The content of the log."""
    return "".join(json.dumps(record) + "\n" for record in records)


def _write_durably(path: Path, content: str | TensorFile) -> None:
    from safetensors.torch import save_file

    if isinstance(content, str):
        path.write_bytes(content.encode())
    else:
        path.touch()
        mode = path.stat().st_mode  # safetensors would leave the file unreadable to others
        save_file(dict(content.tensors), path, content.metadata)
        path.chmod(mode)
    with path.open("r+b") as file:
        os.fsync(file.fileno())
