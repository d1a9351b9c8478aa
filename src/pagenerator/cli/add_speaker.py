"""`pagenerator add-speaker`."""

from pagenerator.cli.options import Device, ModelFolder, ReadingOptions, Sources, given
from pagenerator.cli.progress import progress_bar, say_saved


def add_speaker(
    folder: ModelFolder,
    /,
    *sources: Sources,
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

    with progress_bar() as watch:
        model = adding.add_speaker(
            folder, sources, speaker or (), device=device, watch=watch, **given(reading)
        )
    say_saved(folder, list(model.speakers)[-1])
