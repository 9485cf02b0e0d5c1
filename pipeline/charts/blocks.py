"""Bars, and grids of shaded cells."""

from collections.abc import Callable, Iterable, Sequence
from math import isfinite

from markupsafe import Markup

from pipeline.charts.axes import number
from pipeline.charts.svg import css_percent, empty_chart, svg_image, tag

_BAR_PX = 12
_CELL_PX = 52


def bars(
    label: str, values: Iterable[tuple[str, float | None]], *, show: Callable[[float], str] = number
) -> Markup:
    """Draw a bar from zero for each named value, in the order given. Negative ones point left."""
    known = [(name, value) for name, value in values if value is not None and isfinite(value)]
    if not known:
        return empty_chart()
    low = min(0, *(value for _, value in known))
    length = max(0, *(value for _, value in known)) - low or 1
    cells = []
    for name, value in known:
        bar = tag(
            "rect",
            f"bar tone-{2 if value < 0 else 1}",
            x=css_percent((min(value, 0) - low) / length),
            width=css_percent(abs(value) / length),
            height=_BAR_PX,
            rx=3,
        )
        cells += [tag("span", "", name), svg_image(show(value), _BAR_PX, bar), tag("b", "", show(value))]
    return tag("figure", "chart bars", *cells, aria_label=label)


def grid(
    label: str,
    cells: Sequence[Sequence[float]],
    *,
    rows: Sequence[str],
    columns: Sequence[str],
    show: Callable[[float], str] = number,
) -> Markup:
    """Draw a table such as a confusion matrix. Each cell is shaded by its share of its row."""
    lines = [tag("tr", "", tag("td"), *(tag("th", "", name, scope="col") for name in columns))]
    for name, row in zip(rows, cells, strict=True):
        shaded = (_cell(show(value), value / (sum(row) or 1)) for value in row)
        lines.append(tag("tr", "", tag("th", "", name, scope="row"), *shaded))
    return tag("figure", "chart grid", tag("table", "", *lines, aria_label=label))


def _cell(text: str, share: float) -> Markup:
    shade = f"{0.06 + 0.5 * share:.2f}"
    square = tag("rect", "bar tone-1", width="100%", height="100%", rx=6, fill_opacity=shade)
    figure = tag("text", "", text, x="50%", y="50%", dy=5, text_anchor="middle")
    return tag("td", "", svg_image(text, _CELL_PX, square, figure))
