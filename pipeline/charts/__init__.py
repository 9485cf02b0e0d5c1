"""Charts as inline SVG, for the dashboard and the studies' pages.

Each function returns `Markup` with all text escaped. A page includes `STYLE` once, and may set the
`--chart-*` variables in it. Shapes stretch to the page's width while text keeps its size.
"""

from pathlib import Path

from pipeline.charts.axes import Axis, chance, date, month, number, percent
from pipeline.charts.blocks import bars, grid, heat_map
from pipeline.charts.plots import Band, Mark, Series, plot

STYLE = Path(__file__).with_name("charts.css").read_text()

__all__ = [
    "STYLE",
    "Axis",
    "Band",
    "Mark",
    "Series",
    "bars",
    "chance",
    "date",
    "grid",
    "heat_map",
    "month",
    "number",
    "percent",
    "plot",
]
