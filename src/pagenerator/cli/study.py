"""`pagenerator study`: create, serve and report."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from pagenerator.cli.options import DecodingOptions, ReadingOptions, given
from pagenerator.cli.output import print_json, results, say
from pagenerator.study.protocol import Plan
from pagenerator.terminal import printable

if TYPE_CHECKING:
    from pagenerator.study.report import Report, Share

study = App(name="study", help="Run the paper's human evaluation.")

StudyFile = Annotated[Path, Parameter(name="FILE", help="The study's file.")]


@study.command(sort_key=0)
def create(
    *models: Path,
    data: list[str],
    out: Path,
    replies: list[Path] | None = None,
    plan: Annotated[Plan | None, Parameter(name="*", group="Size")] = None,
    decoding: DecodingOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Sample test queries and each system's replies into one file.

    Parameters
    ----------
    models
        The folders of trained models.
    data
        The chats to take test pairs and the speakers' lines from. Can be repeated.
    out
        The SQLite file to write. An existing file is never overwritten.
    replies
        A file of pair lines that answers the test pairs, as for evaluate. Can be repeated.
    """
    from pagenerator.study.sampling import create_study

    made = create_study(out, data, models, replies or (), plan, reading, **given(decoding))
    cases = made.cases()
    most = max(made.progress(rater).total for rater in made.tokens)
    say(
        f"Wrote {out}: {len(cases):,} queries, {len(cases[0].replies)} system(s). Each of "
        f"{len(made.tokens)} rater(s) has up to {most:,} questions, and reads the lines of up to "
        f"{len({case.speaker for case in cases}):,} speaker(s)."
    )
    say(f"Next: pagenerator study serve {shlex.quote(str(out))}")


@study.command(sort_key=1)
def serve(
    file: StudyFile, /, *, host: str = "127.0.0.1", port: int = 8000, url: str | None = None
) -> None:
    """Serve the raters' page, and print each rater's private link.

    Parameters
    ----------
    host
        The address to listen on; 0.0.0.0 lets in raters on other machines.
    port
        The port to listen on; 0 takes a free one.
    url
        Where raters reach the server, if through a proxy or a tunnel.
    """
    from pagenerator.server.address import Address
    from pagenerator.server.hosting import Listener
    from pagenerator.server.rating import rater_links, rating_app
    from pagenerator.study.store import Study

    opened, address = Study(file), Address(host, port, url)
    listener = Listener(address)
    for rater, link in rater_links(opened, listener.url).items():
        print(f"Rater {rater}\t{link}", flush=True)
    say("Send each rater one link, and nobody else. Press Ctrl-C to stop; the links stay valid.")
    listener.run(rating_app(opened, address))


@study.command(sort_key=2)
def report(
    file: StudyFile, /, *, json: bool = False, export: Path | None = None, overwrite: bool = False
) -> None:
    """Print the table of results, the raters' agreement, and how complete the study is.

    Parameters
    ----------
    json
        Print JSON.
    export
        Also write every label to this .csv or .jsonl file.
    overwrite
        Let --export replace an existing file.
    """
    from pagenerator.study.export import export_labels
    from pagenerator.study.report import summarise
    from pagenerator.study.store import Study

    opened = Study(file)
    if export:
        say(f"Wrote {export_labels(opened, export, overwrite):,} labels to {export}.")
    summary = summarise(opened)
    if json:
        print_json(summary.model_dump())
    else:
        _print_report(summary)


def _print_report(summary: "Report") -> None:
    from rich import box
    from rich.table import Column, Table

    from pagenerator.study.report import HEADINGS

    def cell(share: "Share | None") -> str:
        return (
            f"{share.value:.1%}\n[{share.low * 100:.1f}, {share.high * 100:.1f}]" if share else "-"
        )

    numbers = (Column(heading, justify="right", no_wrap=True) for heading in HEADINGS.values())
    table = Table(Column("System", overflow="fold"), *numbers, box=box.SIMPLE_HEAD)
    for name, shares in summary.systems.items():
        table.add_row(printable(name), *(cell(shares.get(key)) for key in HEADINGS))
    results.print(table)

    lines = [f"{summary.queries:,} queries; 95% intervals in brackets."]
    for task, tally in summary.tasks.items():
        kappa = "undefined" if (value := summary.kappa[task]) is None else f"{value:.2f}"
        lines += [
            f"{task.title()}: {tally.done:,} of {tally.total:,} labels, Fleiss' kappa {kappa}."
        ]
    unfinished = [
        f"rater {rater} ({tally.done:,} of {tally.total:,})"
        for rater, tally in summary.raters.items()
        if tally.done < tally.total
    ]
    if unfinished:
        lines += [
            f"Incomplete, so the figures are provisional. Waiting for {', '.join(unfinished)}."
        ]
    else:
        lines += ["Complete."]
    results.print(printable("\n".join([*lines, "", summary.signature])), soft_wrap=True)
