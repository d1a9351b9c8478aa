"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from pydantic import BaseModel

from pagenerator.corpus.reading import Reading
from pagenerator.responder import Decoding

ModelFolder = Annotated[Path, Parameter(name="DIR", help="The model's folder.")]
Sources = Annotated[str, Parameter(name="SOURCE", required=True)]
Device = Annotated[str, Parameter(help="cpu, cuda or cuda:N; auto takes a GPU if there is one.")]
DecodingOptions = Annotated[Decoding | None, Parameter(name="*", group="Decoding")]
ReadingOptions = Annotated[Reading | None, Parameter(name="*", group="Reading")]


def given(options: BaseModel | None) -> dict[str, Any]:
    """The options of a group that the user typed, as keywords."""
    return options.model_dump(exclude_unset=True) if options else {}
