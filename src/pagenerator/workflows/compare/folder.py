"""A comparison's folder: what it was begun with, its models and their scores."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from pagenerator.errors import InputError
from pagenerator.evaluation.scores import Result
from pagenerator.model.settings import Settings
from pagenerator.model.variants import VARIANTS

FORMAT = 1
LOCK = ".lock"
_MANIFEST = "compare.json"
_PER_RUN = {"model", "data", "device", "log_every"}  # The fingerprint stands for `data`.
_GUIDED_ONLY = ("guided_", "speaker_dropout", "speaker_decay")


class Run(NamedTuple):
    """One model with one seed."""

    model: str
    seed: int

    def __str__(self) -> str:
        return f"{self.model}-seed{self.seed}"


class Manifest(BaseModel):
    """What all runs of a comparison share, and which have finished training."""

    format: int = FORMAT
    fingerprint: str
    settings: dict[str, Any]
    steps: int | None = None
    trained: list[Run] = []


class Scored(BaseModel):
    """What the report needs of one run.

    Attributes:
        samples: Its replies to the prompts that the report shows.
        speaker_map: The speakers' embeddings in two dimensions, by speaker id.
    """

    result: Result
    samples: list[str]
    speaker_map: dict[str, tuple[float, float]]


class Folder:
    """The paths in a comparison. Scores are filed under a key of the options that gave them."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def model(self, run: Run) -> Path:
        """The run's model folder."""
        return self.path / "models" / str(run)

    def scores(self, run: Run, key: str) -> Path:
        """The file of the run's `Scored`."""
        return self.path / "scores" / f"{run}.{key}.json"

    def read_scores(self, run: Run, key: str) -> Scored | None:
        """The run's scores, or None if they are absent or damaged and must be made again."""
        try:
            return Scored.model_validate_json(self.scores(run, key).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def claim(self) -> None:
        """Create the folder, unless it holds something other than a comparison."""
        if self.path.exists() and not (self.path / _MANIFEST).exists():
            ours = {LOCK, f".{_MANIFEST}.partial"}
            if self.path.is_file() or any(file.name not in ours for file in self.path.iterdir()):
                raise InputError(f"{self.path} holds other files. Give --out a new folder.")
        self.path.mkdir(parents=True, exist_ok=True)

    def manifest(self, fingerprint: str, settings: Settings) -> Manifest:
        """The stored manifest if it has the same data and settings, or a new one.

        Raises:
            InputError: If the folder's models were trained on other data or with other settings.
        """
        shared = settings.model_dump(mode="json", exclude=_PER_RUN)
        if not (self.path / _MANIFEST).exists():
            return Manifest(fingerprint=fingerprint, settings=shared)
        stored = self._stored()
        if not any(self.path.glob("models/*")):
            return Manifest(fingerprint=fingerprint, settings=shared)
        remedy = "Repeat the first command's sources and options, or give --out a new folder."
        if stored.fingerprint != fingerprint:
            raise InputError(f"{self.path} holds a comparison on other data. {remedy}")
        guided = any(self.path.glob("models/guided*"))
        changes = [
            f"{name} was {value} and is now {shared.get(name)}"
            for name, value in stored.settings.items()
            if value != shared.get(name) and (guided or not name.startswith(_GUIDED_ONLY))
        ]
        if changes:
            raise InputError(f"{self.path} has other settings: {'; '.join(changes)}. {remedy}")
        trained = [r for r in stored.trained if r.model in VARIANTS and self.model(r).is_dir()]
        return stored.model_copy(update={"settings": shared, "trained": trained})

    def save(self, manifest: Manifest) -> None:
        """Store the manifest."""
        write_whole(self.path / _MANIFEST, manifest.model_dump_json(indent=2))

    def _stored(self) -> Manifest:
        class Versioned(BaseModel):
            format: int

        path = self.path / _MANIFEST
        try:
            if Versioned.model_validate_json(path.read_bytes()).format > FORMAT:
                raise InputError(f"{path} has a newer format. Upgrade pagenerator to continue it.")
            return Manifest.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(
                f"{path} is damaged. Restore it, or give --out a new folder."
            ) from None


def write_whole(path: Path, text: str) -> None:
    """Write a file so that an interruption leaves the old one or the new one."""
    path.parent.mkdir(exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
