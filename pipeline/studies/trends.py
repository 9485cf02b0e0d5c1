"""What is rising and fading."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from msgspec import to_builtins

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.items import Kind, Record
from pipeline.studies.result import (
    Confusion,
    Curves,
    DisplayName,
    Progress,
    Result,
    Row,
    Table,
    in_words,
    no_progress,
    track,
)
from pipeline.studies.series import (
    WEEK,
    DailyValue,
    Series,
    Trend,
    community_trends,
    rising_and_fading,
    table_trends,
    weeks_before,
)
from pipeline.studies.texts import by_community, of_kind

TITLE = "What is rising and fading"
LISTED, DRAWN, NAMED = 15, 4, 5  # The most trends in a table, in a chart and in a sentence.


def study(
    records: Sequence[Record],
    *,
    kind: Kind | None = None,
    weeks: int = 4,
    display_name: DisplayName = str,
    progress: Progress = no_progress,
) -> Result:
    """Compare each community's last week with the weeks before."""
    result = Result(study="trends", title=TITLE, summary=[], notes=[], sections=[])
    parts = by_community(of_kind(records, kind, usual="post"))
    for name in track(progress, "Following topics", list(parts)):
        items, where = [record.item for record in parts[name]], display_name(name)
        try:
            trends, series = community_trends(items, weeks)
        except UpdraftError as error:
            result.notes.append(f"{where}: {error}")
            continue
        end = datetime.fromtimestamp(max(item.created for item in items), UTC)
        result.summary += _findings(trends, where)
        result.notes.append(
            f"{where}: {items[0].kind}s a day in the week to {end:%Y-%m-%d}, "
            f"against the {_days_before(series, weeks)} days before."
        )
        result.sections += _sections(trends, series, f" in {where}", {"community": name})
    if not result.sections:
        raise UpdraftError(" ".join(result.notes[:5]))
    result.notes.append(
        "A trend is listed only if its share changed by over a third, beyond what chance explains."
    )
    return result


def study_series(rows: Sequence[DailyValue], *, weeks: int = 4) -> Result:
    """Compare the last week of each series in a table with the weeks before."""
    trends, series = table_trends(rows, weeks)
    rising, fading = rising_and_fading(trends)
    summary = [
        f"{len(rising):,} series rise, {len(fading):,} fade and {len(trends) - len(rising) - len(fading):,} "
        f"are steady, taking the last week against the {_days_before(series, weeks)} days before."
    ]
    notes = ["The label overlooks the last week's own noise, so chance alone can give one."]
    days, dates = len(next(iter(series.values()))), {day for _, day, _ in rows}
    empty = len({max(dates) - ago for ago in range(days)} - dates)
    if empty:
        notes.append(f"No series has a row on {empty} of the last {days} days, and those days count as 0.")
    sections = _sections(trends, series, "", {})
    return Result(study="trends", title=TITLE, summary=summary, notes=notes, sections=sections)


def _days_before(series: Series, weeks: int) -> int:
    return len(weeks_before(next(iter(series.values())), weeks))


def _findings(trends: list[Trend], where: str) -> list[str]:
    sentences = [
        f"{way} in {where}: {in_words(map(_named, moved[:NAMED]))}."
        for way, moved in zip(("Rising", "Fading"), rising_and_fading(trends), strict=True)
        if moved
    ]
    return sentences or [f"Nothing clearly rose or faded in {where} in the last week."]


def _named(trend: Trend) -> str:
    name = f'"{trend.name}"' if trend.kind == "word" else f'the {trend.kind} "{trend.name}"'
    if trend.share_ratio is None:
        return f"{name} (new)"
    if trend.share_ratio < 1:
        return f"{name} (down {1 - trend.share_ratio:.0%})"
    return f"{name} ({trend.share_ratio:.1f} times as common)"


def _sections(
    trends: list[Trend], series: Series, where: str, about: Row
) -> list[Table | Confusion | Curves]:
    sections: list[Table | Confusion | Curves] = []
    for key, moved in zip(("rising", "fading"), rising_and_fading(trends), strict=True):
        title, rows = f"{key.title()}{where}", list(map(_row, moved))
        hidden = ("low", "high", "clear") if about else ("share_ratio", "clear")
        sections.append(Table(key=key, title=title, about=about, rows=rows, shown=LISTED, json_only=hidden))
        lines = {f"{t.name} ({t.kind})": _weekly(series[t.kind, t.name]) for t in moved[:DRAWN]}
        if lines:
            sections.append(
                Curves(key="curves", title=title, about=about, x="day", y="mean_of_7_days", lines=lines)
            )
    every = Table(
        key="series",
        title=f"Largest series{where}",
        about=about,
        rows=to_builtins(sorted(trends, key=lambda found: -found.mean_7)),
        shown=LISTED,
        json_only=("before", "low", "high", "clear", "strength", "share_ratio"),
    )
    return [*sections, every]


def _row(trend: Trend) -> Row:
    return {
        "name": trend.name,
        "kind": trend.kind,
        "last_week": trend.mean_7,
        "before": trend.before,
        "share_ratio": trend.share_ratio,
        "low": trend.low,
        "high": trend.high,
        "clear": trend.clear,
    }


def _weekly(daily: Array) -> list[tuple[float, float]]:
    means = np.convolve(daily, np.ones(WEEK), "valid") / WEEK
    return list(enumerate(means.tolist(), 1 - len(means)))
