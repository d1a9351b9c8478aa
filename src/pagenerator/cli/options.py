"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pagenerator.corpus.reading import Reading
from pagenerator.responder import Decoding

ModelFolder = Annotated[Path, Parameter(name="DIR", help="The model's folder.")]
Device = Annotated[str, Parameter(help="cpu, cuda or cuda:N; auto takes a GPU if there is one.")]
DecodingOptions = Annotated[Decoding | None, Parameter(name="*", group="Decoding")]
ReadingOptions = Annotated[Reading | None, Parameter(name="*", group="Reading")]
