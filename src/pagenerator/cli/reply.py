"""`pagenerator reply`, `chat` and `speakers`."""

import secrets
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from typing import Annotated

from cyclopts import Parameter

from pagenerator import load
from pagenerator.cli.options import DecodingOptions, Device, ModelFolder
from pagenerator.cli.output import print_json, print_json_lines, results, say
from pagenerator.cli.prompts import read_prompts, reseed_repeats
from pagenerator.errors import InputError
from pagenerator.responder import Prompt
from pagenerator.speakers import Speakers
from pagenerator.terminal import printable

Seed = Annotated[int | None, Parameter(help="Makes replies repeatable. Default: a random one.")]

_LINES_AT_ONCE = 4096


def reply(
    folder: ModelFolder,
    text: str | None = None,
    /,
    *,
    speaker: list[str] | None = None,
    input: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    seed: Seed = None,
    json: bool = False,
    device: Device = "auto",
    decoding: DecodingOptions = None,
) -> None:
    """Reply to a line, or to a file of them, in a speaker's voice.

    Parameters
    ----------
    text
        The line to answer.
    speaker
        Who answers: a name, or a blend such as "Ana:0.7,Ben:0.3". Can be repeated. Default: the
        neutral voice.
    input
        A JSON Lines file of {"query", "speaker"} to answer, or - for standard input.
    json
        Print pair lines, as --input does.
    """
    if (text is None) == (input is None):
        raise InputError("Give either a line to answer or --input FILE.jsonl.")
    if text is not None and not text.strip():
        raise InputError("The line to answer is empty. Give some text.")
    model = load(folder, device)
    seed = _or_random(seed)
    voices: Sequence[str | None] = (
        [model.speakers.voice(name) for name in speaker] if speaker else [None]
    )
    prompts = reseed_repeats(
        (Prompt(text or "", voice, seed) for voice in voices)
        if input is None
        else read_prompts(input, model.speakers, voices, seed)
    )
    for start in range(0, len(prompts), _LINES_AT_ONCE):
        chunk = prompts[start : start + _LINES_AT_ONCE]
        answered = list(zip(chunk, model.respond(chunk, decoding), strict=True))
        if json or input is not None:
            print_json_lines(
                {"query": prompt.query, "reply": answer, "speaker": prompt.speaker}
                for prompt, answer in answered
            )
        elif len(prompts) == 1:
            print(printable(answered[0][1]))
        else:
            for prompt, answer in answered:
                _print_turn(_name(model.speakers, prompt.speaker), answer)


def chat(
    folder: ModelFolder,
    /,
    *,
    speaker: str | None = None,
    seed: Seed = None,
    device: Device = "auto",
    decoding: DecodingOptions = None,
) -> None:
    """Chat with a speaker. Each reply answers your last line only. Ctrl-D ends the chat.

    Parameters
    ----------
    speaker
        Who answers: a name, or a blend such as "Ana:0.7,Ben:0.3". Default: the neutral voice.
    """
    model = load(folder, device)
    voice = None if speaker is None else model.speakers.voice(speaker)
    name, interactive = _name(model.speakers, voice), sys.stdin.isatty()
    if interactive:
        with suppress(ImportError):
            import readline  # noqa: F401  (gives input() line editing and history)
        say(f"Chatting with {name}. Ctrl-D ends the chat.")
    seeds = count(_or_random(seed))
    with suppress(EOFError):
        while True:
            if query := input("> " * interactive).strip():
                _print_turn(name, model.respond([Prompt(query, voice, next(seeds))], decoding)[0])


def speakers(folder: ModelFolder, /, *, json: bool = False) -> None:
    """List a model's speakers, with how many replies it learned from each.

    Parameters
    ----------
    json
        Print a JSON list of {"id", "name", "replies", "note"}.
    """
    from pagenerator.model.folder import read_speakers

    known = read_speakers(folder)
    if json:
        print_json([asdict(speaker) for speaker in known])
        return
    print("replies  speaker")
    for speaker in known:
        print(f"{speaker.replies:>7,}  {printable(speaker.label)}")


def _or_random(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else seed


def _name(known: Speakers, voice: str | None) -> str:
    return known.find(voice).name if voice and voice in known else voice or "neutral"


def _print_turn(name: str, text: str) -> None:
    results.print(printable(f"{name}: {text}".replace("\n", "\n  ")), soft_wrap=True)
