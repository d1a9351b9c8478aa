"""The report's figures, as SVG images that can stand inside the page."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pagenerator.model.variants import VARIANTS
from pagenerator.speakers import Speakers
from pagenerator.terminal import printable

Log = Sequence[Mapping[str, float]]

_PALETTE = "#7f7f7f #a6761d #1b9e77 #56b4e9 #0072b2 #d55e00 #e6ab02 #e7298a #66a61e #6a3d9a #b58ad6"
COLOURS = dict(zip(VARIANTS, _PALETTE.split() * len(VARIANTS), strict=False))
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # The browser draws the text, so any script has a font.
    "svg.hashsalt": "pagenerator",
    "text.parse_math": False,  # A name between dollar signs is a name.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_MOST_POINTS = 150
_MOST_LABELS = 14


@matplotlib.rc_context(_STYLE)
def curves(logs: Sequence[tuple[str, Log]], solid: str, dashed: str = "") -> str | None:
    """One or two logged terms against the step, with a line for each (model, log) that has them."""
    figure, axes = _figure()
    for model, log in logs:
        for term, style in ((solid, "-"), (dashed, "--")):
            if points := [(line["step"], line[term]) for line in log if term in line]:
                parts = np.array_split(np.array(points, float), min(len(points), _MOST_POINTS))
                steps, values = np.transpose([part.mean(axis=0) for part in parts])
                marker = "o" if len(parts) < 15 else ""
                axes.plot(steps, values, marker + style, color=COLOURS[model], lw=1.2, ms=3)
    axes.set_xlabel("step")
    axes.grid(axis="y", color="#eeeeee")
    return _image(figure) if axes.lines else None


@matplotlib.rc_context(_STYLE)
def speaker_map(model: str, points: Mapping[str, tuple[float, float]], speakers: Speakers) -> str:
    """A dot for each speaker, with the names of those who say most where there is room."""
    figure, axes = _figure()
    shown = [speaker for speaker in speakers if speaker.id in points]
    places = np.array([points[speaker.id] for speaker in shown])
    sizes = [6 + 70 * (speaker.replies / shown[0].replies) for speaker in shown]
    axes.scatter(places[:, 0], places[:, 1], sizes, color=COLOURS[model], alpha=0.45, linewidths=0)
    room = np.ptp(places, axis=0) * (0.25, 0.07)
    named: list[int] = []
    for i, speaker in enumerate(shown):
        if len(named) < _MOST_LABELS and (abs(places[named] - places[i]) >= room).any(1).all():
            named.append(i)
            name = printable(" ".join(speaker.name.split()))[:20]
            axes.annotate(name, places[i], (0, 4), textcoords="offset points", ha="center", size=8)
    axes.set(xticks=[], yticks=[])
    axes.margins(0.12)
    return _image(figure)


def _figure() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.8, 3.1), layout="constrained")
    return figure, figure.add_subplot()


def _image(figure: Figure) -> str:
    svg = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
