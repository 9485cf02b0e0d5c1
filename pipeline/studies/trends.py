"""What is rising and fading."""

import numpy as np
import polars as pl
from msgspec import to_builtins

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.items import Kind
from pipeline.studies.result import (
    Confusion,
    Curves,
    DisplayName,
    Progress,
    Result,
    Row,
    Table,
    no_progress,
    track,
)
from pipeline.studies.series import WEEK, Series, Trend, community_trends, ranked, table_trends, weeks_before
from pipeline.studies.texts import communities, of_kind

TITLE = "What is rising and fading"
LISTED, DRAWN = 15, 4


def study(
    table: pl.DataFrame,
    *,
    kind: Kind | None = None,
    weeks: int = 4,
    display_name: DisplayName = str,
    progress: Progress = no_progress,
) -> Result:
    result = Result(study="trends", title=TITLE, notes=[], sections=[])
    parts = communities(of_kind(table, kind, usual="post"))
    for name in track(progress, "Following topics", list(parts)):
        try:
            trends, series = community_trends(parts[name], weeks)
        except UpdraftError as error:
            result.notes.append(f"{display_name(name)}: {error}")
            continue
        end = pl.from_epoch(parts[name]["created"].drop_nulls().cast(pl.Int64))[-1]
        result.notes.append(
            f"{display_name(name)}, {parts[name]['kind'][0]}s a day to {end}: "
            f"{_summary(trends, series, weeks)}"
        )
        result.sections += _sections(trends, series, f" in {display_name(name)}", {"community": name})
    if not result.sections:
        raise UpdraftError(" ".join(result.notes[:5]))
    result.notes.append(
        "The label overlooks the last week's own noise, so chance alone gives many. "
        "Trust those marked clear: their share of all items moved too, by more than chance."
    )
    return result


def study_series(table: pl.DataFrame, *, weeks: int = 4) -> Result:
    trends, series = table_trends(table, weeks)
    notes, days = [_summary(trends, series, weeks)], len(next(iter(series.values())))
    if empty := days - table.filter(pl.col("day") > pl.col("day").max() - days)["day"].n_unique():
        notes.append(f"No series has a row on {empty} of the last {days} days, and those days count as 0.")
    return Result(study="trends", title=TITLE, notes=notes, sections=_sections(trends, series, "", {}))


def _summary(trends: list[Trend], series: Series, weeks: int) -> str:
    labels, days = [found.label for found in trends], len(weeks_before(next(iter(series.values())), weeks))
    return (
        f"{labels.count('+'):,} series rise, {labels.count('-'):,} fade and {labels.count('0'):,} are "
        f"steady, taking the last week against the {days} days before."
    )


def _sections(
    trends: list[Trend], series: Series, where: str, about: Row
) -> list[Table | Confusion | Curves]:
    sections: list[Table | Confusion | Curves] = []
    for key, label in (("rising", "+"), ("fading", "-")):
        chosen, title = ranked(trends, label), f"{key.title()}{where}"
        rows = [
            {
                "name": t.name,
                "kind": t.kind,
                "last_week": t.mean_7,
                "before": t.before,
                "low": t.low,
                "high": t.high,
            }
            | ({} if t.clear is None else {"clear": t.clear})
            for t in chosen
        ]
        sections.append(Table(key=key, title=title, about=about, rows=rows, shown=LISTED))
        if lines := {f"{t.name} ({t.kind})": _weekly(series[t.kind, t.name]) for t in chosen[:DRAWN]}:
            sections.append(
                Curves(key="curves", title=title, about=about, x="day", y="mean_of_7_days", lines=lines)
            )
    rows = to_builtins(sorted(trends, key=lambda found: -found.mean_7))
    every = Table(
        key="series",
        title=f"Largest series{where}",
        about=about,
        rows=rows,
        shown=LISTED,
        json_only=("before", "low", "high", "clear"),
    )
    return [*sections, every]


def _weekly(daily: Array) -> list[tuple[float, float]]:
    means = np.convolve(daily, np.ones(WEEK), "valid") / WEEK
    return list(enumerate(means.tolist(), 1 - len(means)))
