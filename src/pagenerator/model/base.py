"""Finding a pretrained base's files, by what a model folder may say of them: no local path."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pagenerator.errors import InputError

_LOCAL = "sha256-"
_FILES = ["*.json", "*.safetensors", "*.model", "*.txt"]  # none of which can hold code
_REMEDY = "Give --base a folder that holds the model, or use the LSTM with --preset small."


class Base(NamedTuple):
    """A causal language model in Hugging Face's format.

    Attributes:
        name: Its name on the hub, or its folder's name.
        revision: Its commit on the hub, or a hash of the folder's files.
    """

    name: str
    revision: str
    folder: Path

    def unusable(self, error: Exception) -> InputError:
        """What to tell the user when loading it fails."""
        return InputError(
            f"{self.name} cannot serve as a base ({_first_line(error)}). Choose a causal "
            "transformer, such as HuggingFaceTB/SmolLM2-135M, or the LSTM with --preset small."
        )


def find_base(name: str, revision: str | None = None, beside: Path | None = None) -> Base:
    """The base with this name or path, downloaded if need be.

    Args:
        revision: As an earlier call returned it, or any of the hub's.
        beside: A model's folder. A base that is not on the hub may stand next to it.

    Raises:
        InputError: If it cannot be found or downloaded.
    """
    if revision and revision.startswith(_LOCAL):
        return _known_folder(name, revision, beside)
    if revision or not Path(name).is_dir():
        folder = _downloaded(name, revision)
        return Base(name, folder.name, folder)
    folder = Path(name).resolve()
    if not any(folder.glob("*.safetensors")):
        raise InputError(f"{name} holds no .safetensors weights. {_REMEDY}")
    base = Base(folder.name, _fingerprint(folder), folder)
    with suppress(OSError, ValueError):  # without a cache, the base must stand by the model
        _pointer(base.revision).write_text(str(folder), encoding="utf-8")
    return base


def _downloaded(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    options = {"revision": revision, "allow_patterns": _FILES, "ignore_patterns": ["*/*"]}
    for offline in (True, False):
        try:
            folder = Path(snapshot_download(name, local_files_only=offline, **options))  # type: ignore[call-overload]
        except Exception as error:  # the hub's client raises its HTTP library's errors too
            cause = _first_line(error)
        else:
            if any(folder.glob("*.safetensors")):
                return folder
            cause = "it has no .safetensors weights"
    raise InputError(f"{name} is no folder, and cannot be downloaded ({cause}). {_REMEDY}")


def _known_folder(name: str, revision: str, beside: Path | None) -> Base:
    places = [Path(name), *([beside.resolve().parent / name] if beside else [])]
    with suppress(OSError, ValueError):
        places.append(Path(_pointer(revision).read_text(encoding="utf-8")))
    for folder in places:
        if folder.is_dir() and _fingerprint(folder) == revision:
            return Base(folder.resolve().name, revision, folder)
    raise InputError(
        f"This model was trained on a base in a folder named {name!r}, which is missing or has "
        "changed. Put that folder, as it was, next to the model's."
    )


def _pointer(revision: str) -> Path:
    """The file in the user's cache that says where a local base was last seen."""
    from huggingface_hub import cached_assets_path

    return cached_assets_path("pagenerator", "bases", revision) / "path"


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def _fingerprint(folder: Path) -> str:
    digests = hashlib.sha256()
    for path in sorted(path for pattern in _FILES for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digests.update(hashlib.file_digest(file, "sha256").digest())
    return _LOCAL + digests.hexdigest()[:40]
