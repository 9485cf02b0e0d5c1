"""Bars, and grids of shaded cells."""

from collections.abc import Callable, Iterable, Sequence
from math import isfinite

from markupsafe import Markup

from pipeline.charts.axes import number
from pipeline.charts.svg import css_percent, empty_chart, svg_image, tag

_BAR_PX = 12
_CELL_PX = 52
_SMALL_CELL_PX = 22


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
    shaded = [[_cell(show(value), value / (sum(row) or 1), _CELL_PX) for value in row] for row in cells]
    return _table(label, "grid", shaded, rows, columns)


def heat_map(
    label: str,
    cells: Sequence[Sequence[float]],
    *,
    rows: Sequence[str],
    columns: Sequence[str],
    show: Callable[[float], str] = number,
) -> Markup:
    """Draw a table of many small cells. Each is shaded by its share of the largest value."""
    largest = max(value for row in cells for value in row) or 1
    shaded = [[_cell(show(value), value / largest, _SMALL_CELL_PX) for value in row] for row in cells]
    return _table(label, "grid heat-map", shaded, rows, columns)


def _table(
    label: str, classes: str, cells: Sequence[Sequence[Markup]], rows: Sequence[str], columns: Sequence[str]
) -> Markup:
    lines = [tag("tr", "", tag("td"), *(tag("th", "", name, scope="col") for name in columns))]
    for name, row in zip(rows, cells, strict=True):
        lines.append(tag("tr", "", tag("th", "", name, scope="row"), *row))
    return tag("figure", f"chart {classes}", tag("table", "", *lines, aria_label=label))


def _cell(text: str, share: float, height_px: int) -> Markup:
    shade = f"{0.06 + 0.5 * share:.2f}"
    square = tag("rect", "bar tone-1", width="100%", height="100%", rx=4, fill_opacity=shade)
    figure = tag("text", "", text, x="50%", y="50%", dy="0.35em", text_anchor="middle")
    return tag("td", "", svg_image(text, height_px, square, figure))
