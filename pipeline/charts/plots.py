"""Lines, dots and bands over two axes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Literal

from markupsafe import Markup

from pipeline.charts.axes import Axis, Scale
from pipeline.charts.svg import css_percent, empty_chart, svg_image, tag

_TONES = 6
_DEFAULT_AXIS = Axis()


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
    x: Axis = _DEFAULT_AXIS,
    y: Axis = _DEFAULT_AXIS,
    height_px: int = 220,
) -> Markup:
    """Draw series, bands and marks over two axes. `label` describes the chart to screen readers."""
    lines = [_finite(each.points) for each in series]
    outlines = [
        _finite([*((at, high) for at, _, high in band.points), *(p[:2] for p in reversed(band.points))])
        for band in bands
    ]
    points = [point for shape in (*lines, *outlines) for point in shape]
    if not points:
        return empty_chart()
    x_scale = Scale(x, [*(at for at, _ in points), *(mark.x for mark in marks)])
    y_scale = Scale(y, (value for _, value in points))

    def path(shape: list[tuple[float, float]]) -> str:
        return " ".join(f"{x_scale(at):.4f},{1 - y_scale(value):.4f}" for at, value in shape)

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
                dots.append(
                    tag(
                        "circle",
                        classes,
                        hint,
                        cx=css_percent(x_scale(at)),
                        cy=css_percent(1 - y_scale(value)),
                        r=4,
                    )
                )
    picture = svg_image(
        label,
        height_px,
        *_grid_and_ticks(x_scale, y_scale),
        *(tag("line", "mark", x1=at, x2=at, y2="100%") for at in [css_percent(x_scale(m.x)) for m in marks]),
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


def _grid_and_ticks(x_scale: Scale, y_scale: Scale) -> Iterator[Markup]:
    for place, label in y_scale.ticks:
        yield tag("line", "rule", y1=css_percent(1 - place), y2=css_percent(1 - place), x2="100%")
        yield tag("text", "tick", label, x=-8, y=css_percent(1 - place), dy=4, text_anchor="end")
    for place, label in x_scale.ticks:
        yield tag("text", "tick", label, x=css_percent(place), y="100%", dy=20, text_anchor="middle")
