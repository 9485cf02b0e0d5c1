"""Lines, dots and bands over two axes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Literal

from markupsafe import Markup

from pipeline.charts.axes import Axis, Scale
from pipeline.charts.svg import blank, drawing, share, tag

_TONES = 6
_PLAIN = Axis()


@dataclass(frozen=True)
class Series:
    name: str  # For the legend, which leaves out a series without one.
    points: Sequence[tuple[float, float | None]]  # Those with no finite value are left out.
    look: Literal["line", "dots", "dotted-line", "baseline"] = "line"
    tone: int | None = None  # From 1 to 6. Without one, its place among the series.


@dataclass(frozen=True)
class Band:
    name: str
    points: Sequence[tuple[float, float, float]]  # x, low, high
    tone: int = 1


@dataclass(frozen=True)
class Mark:
    """A vertical line. Marks of one name share an entry in the legend."""

    name: str
    x: float


def plot(
    label: str,
    series: Sequence[Series],
    *,
    bands: Sequence[Band] = (),
    marks: Sequence[Mark] = (),
    x: Axis = _PLAIN,
    y: Axis = _PLAIN,
    height_px: int = 220,
) -> Markup:
    """`label` says what the chart shows, for those who cannot see it."""
    lines = [_finite(each.points) for each in series]
    outlines = [
        _finite([*((at, high) for at, _, high in band.points), *(p[:2] for p in reversed(band.points))])
        for band in bands
    ]
    if not (points := [point for shape in (*lines, *outlines) for point in shape]):
        return blank()
    across = Scale(x, [*(at for at, _ in points), *(mark.x for mark in marks)])
    up = Scale(y, (value for _, value in points))

    def path(shape: list[tuple[float, float]]) -> str:
        return " ".join(f"{across(at):.4f},{1 - up(value):.4f}" for at, value in shape)

    legend = {mark.name: "mark" for mark in marks}
    shapes, dots = [], []
    for band, outline in zip(bands, outlines, strict=True):
        legend[band.name] = f"band tone-{band.tone}"
        shapes.append(tag("polygon", legend[band.name], points=path(outline)))
    for place, (each, line) in enumerate(zip(series, lines, strict=True)):
        classes = legend[each.name] = f"{each.look} tone-{each.tone or place % _TONES + 1}"
        if each.look != "dots":
            shapes.append(tag("polyline", classes, points=path(line)))
        if each.look in {"dots", "dotted-line"} or len(line) == 1:
            for at, value in line:
                hint = tag("title", "", f"{x.label(at)}: {y.label(value)}")
                dots.append(tag("circle", classes, hint, cx=share(across(at)), cy=share(1 - up(value)), r=4))
    picture = drawing(
        label,
        height_px,
        *_rulers(across, up),
        *(tag("line", "mark", x1=at, x2=at, y2="100%") for at in [share(across(m.x)) for m in marks]),
        tag("svg", "", *shapes, viewBox="0 0 1 1", preserveAspectRatio="none"),
        *dots,
    )
    keys = [tag("li", classes, name) for name, classes in reversed(legend.items()) if name]
    return tag(
        "figure",
        "chart plot",
        tag("div", "y-title", y.title),
        picture,
        tag("div", "x-title", x.title),
        tag("ul", "legend", *keys),
    )


def _finite(points: Iterable[tuple[float, float | None]]) -> list[tuple[float, float]]:
    return [(at, value) for at, value in points if value is not None and isfinite(at + value)]


def _rulers(across: Scale, up: Scale) -> Iterator[Markup]:
    for place, label in up.ticks:
        yield tag("line", "rule", y1=share(1 - place), y2=share(1 - place), x2="100%")
        yield tag("text", "tick", label, x=-8, y=share(1 - place), dy=4, text_anchor="end")
    for place, label in across.ticks:
        yield tag("text", "tick", label, x=share(place), y="100%", dy=20, text_anchor="middle")
