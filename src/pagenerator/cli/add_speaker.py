"""`pagenerator add-speaker`."""

from typing import Annotated

from cyclopts import Parameter

from pagenerator.cli.options import Device, ModelFolder, ReadingOptions
from pagenerator.cli.train import progress_bar, say_saved


def add_speaker(
    folder: ModelFolder,
    /,
    *sources: Annotated[str, Parameter(name="SOURCE", required=True)],
    speaker: list[str] | None = None,
    device: Device = "auto",
    reading: ReadingOptions = None,
) -> None:
    """Add voices to a trained model. All its other voices stay exactly as they are.

    Parameters
    ----------
    sources
        Chats, as for train. With one --speaker, also a text file of that speaker's lines.
    speaker
        Whom to add. Can be repeated. Default: everybody whom the model lacks.
    """
    from pagenerator.workflows import adding

    options = reading.model_dump(exclude_unset=True) if reading else {}
    with progress_bar() as watch:
        model = adding.add_speaker(
            folder, sources, speaker or (), device=device, watch=watch, **options
        )
    say_saved(folder, list(model.speakers)[-1])
