"""A result as one HTML page that needs nothing else."""

from functools import partial
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pipeline import charts
from pipeline.studies.result import Confusion, Curves, Result, Section, Table


def page(result: Result) -> str:
    templates = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    groups = [list(group) for _, group in groupby(result.ordered_sections(), lambda section: section.key)]
    return templates.get_template("page.html").render(
        result=result, groups=groups, chart=_chart, chart_style=Markup(charts.STYLE)
    )


def _chart(section: Section) -> Markup:
    match section:
        case Confusion(title=title, classes=classes):
            return charts.grid(
                title, section.counts, rows=classes, columns=[f"said {name}" for name in classes]
            )
        case Curves():
            series = [
                charts.Series(name, line, "baseline" if name == section.baseline else "line")
                for name, line in section.lines.items()
            ]
            x, y = (charts.Axis(name.replace("_", " "), low=0) for name in (section.x, section.y))
            return charts.plot(section.title, series, x=x, y=y)
        case Table(bars=bars, rows=rows) if bars and rows:
            values = [(cells[0], row[bars]) for cells, row in zip(section.cells(), rows, strict=False)]
            if baselines := {row["majority_accuracy"] for row in rows if "majority_accuracy" in row}:
                values.append(("majority", max(baselines)))
            return charts.bars(section.title, values, show=partial(section.cell, bars))
    return Markup()
