"""What is rising and fading, by the trend labels of Warncke-Wang (2017)."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import polars as pl
from msgspec import Struct, to_builtins
from msgspec.structs import replace
from scipy import stats

from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.features.group import Array
from pipeline.items import Kind
from pipeline.studies.result import Confusion, Curves, Progress, Result, Row, Table, quiet, steps
from pipeline.studies.texts import WHOLE_TEXT, Vocabulary, communities, of_kind, words
from pipeline.studies.topics import TopicModel

WEEK, SPAN = 7, 84
FEWEST_DAYS = 21  # Under the five weeks of the method, since a ledger keeps text for 30 days by default.
FEWEST_ITEMS = 5
TOPICS, ITEMS_PER_TOPIC, MOST_WORDS = 20, 25, 300
FALSE_DISCOVERIES = 0.05
LISTED, DRAWN = 15, 4


class Trend(Struct, frozen=True):
    name: str
    kind: str  # topic, word, domain or flair; or series, for one from a table.
    label: Literal["+", "0", "-"]
    mean_7: float
    mean_28: float | None  # None when the series is shorter.
    mean_84: float | None
    sd_7: float
    sd_28: float | None
    sd_84: float | None
    before: float  # The daily mean of the weeks before the last,
    low: float  # and its 99% confidence interval.
    high: float
    clear: bool | None = None  # Its share of all items moved the same way, by more than chance.


Series = dict[tuple[str, str], Array]  # By kind and name, a value a day, oldest first.


def trend(kind: str, name: str, daily: Array, weeks: int) -> Trend:
    before, week = _before(daily, weeks), float(daily[-WEEK:].mean())
    reach = stats.t.ppf(0.995, len(before) - 1) * before.std(ddof=1) / np.sqrt(len(before))
    low, high = float(before.mean() - reach), float(before.mean() + reach)
    spans = [daily[-days:] if len(daily) >= days else None for days in (28, SPAN)]
    mean_28, mean_84 = (None if span is None else float(span.mean()) for span in spans)
    sd_28, sd_84 = (None if span is None else float(span.std(ddof=1)) for span in spans)
    steady = low <= week <= high or np.isclose(week, before.mean())
    label: Literal["+", "0", "-"] = "0" if steady else "+" if week > high else "-"
    sd_7 = float(daily[-WEEK:].std(ddof=1))
    return Trend(
        name, kind, label, week, mean_28, mean_84, sd_7, sd_28, sd_84, float(before.mean()), low, high
    )


def community_trends(items: pl.DataFrame, weeks: int, end: float | None = None) -> tuple[list[Trend], Series]:
    """Trends in one community's items a day. Days are counted back from `end`, or from the last item."""
    items = items.drop_nulls("created")
    if items.is_empty():
        raise UpdraftError("Trends need the time of each item, and there is no created_utc.")
    created = items["created"].to_numpy()
    ago = ((created.max() if end is None else end) - created) // DAY
    days = _require_days(min(int(ago.max()), SPAN))  # The oldest day is not a whole one.
    recent = (ago >= 0) & (ago < days)
    day = days - 1 - ago[recent].astype(int)
    series = {
        subject: np.bincount(day[rows], minlength=days)
        for subject, rows in _subjects(items.filter(recent))
        if len(rows) >= FEWEST_ITEMS
    }
    if not series:
        raise UpdraftError(f"Nothing occurs {FEWEST_ITEMS} times in the last {days} days.")
    trends = [trend(*subject, daily, weeks) for subject, daily in series.items()]
    moved = _moved(np.array(list(series.values())), np.bincount(day, minlength=days), weeks)
    return [
        replace(found, clear=found.label == way) for found, way in zip(trends, moved, strict=True)
    ], series


def study(
    table: pl.DataFrame, *, kind: Kind | None = None, weeks: int = 4, progress: Progress = quiet
) -> Result:
    result = Result(study="trends", title="What is rising and fading", notes=[], sections=[])
    parts = communities(of_kind(table, kind, usual="post"))
    for name in steps(progress, "Following topics", list(parts)):
        try:
            trends, series = community_trends(parts[name], weeks)
        except UpdraftError as error:
            result.notes.append(f"r/{name}: {error}")
            continue
        end = pl.from_epoch(parts[name]["created"].drop_nulls().cast(pl.Int64))[-1]
        result.notes.append(
            f"r/{name}, {parts[name]['kind'][0]}s a day to {end}: {_summary(trends, series, weeks)}"
        )
        result.sections += _sections(trends, series, f" in r/{name}", {"community": name})
    if not result.sections:
        raise UpdraftError(" ".join(result.notes[:5]))
    result.notes.append(
        "The label overlooks the last week's own noise, so chance alone gives many. "
        "Trust those marked clear: their share of all items moved too, by more than chance."
    )
    return result


def study_series(table: pl.DataFrame, *, weeks: int = 4) -> Result:
    """From a table of name, day (a number) and value. A day without a row counts as 0."""
    day = table["day"].to_numpy()
    days = _require_days(min(int(np.ptp(day)) + 1, SPAN))
    recent = table.with_columns(pl.col("day") - (day.max() - days + 1)).filter(pl.col("day") >= 0)
    series = {
        ("series", name): np.bincount(on, values, days)
        for name, on, values in recent.group_by("name").agg("day", "value").sort("name").iter_rows()
    }
    trends = [trend(*subject, daily, weeks) for subject, daily in series.items()]
    notes = [_summary(trends, series, weeks)]
    return Result(
        study="trends",
        title="What is rising and fading",
        notes=notes,
        sections=_sections(trends, series, "", {}),
    )


def ranked(trends: list[Trend], label: str) -> list[Trend]:
    """Those with a label: the clear ones first, and then by the change against what is usual for its size."""
    chosen = [found for found in trends if found.label == label]
    return sorted(
        chosen,
        key=lambda t: (not t.clear, -abs(t.mean_7 - t.before) / (abs(t.mean_7) + abs(t.before)) ** 0.5),
    )


def _before(daily: Array, weeks: int) -> Array:
    return daily[..., -WEEK * (weeks + 1) : -WEEK]


def _require_days(days: int) -> int:
    if days < FEWEST_DAYS:
        raise UpdraftError(f"Trends need {FEWEST_DAYS} whole days, and there are {max(days, 0)}.")
    return days


def _subjects(items: pl.DataFrame) -> Iterator[tuple[tuple[str, str], Array]]:
    """Each domain, flair, common word and topic, with the rows that have it."""
    for kind in ("domain", "flair"):
        groups = items.with_row_index().filter(pl.col(kind) != "").group_by(kind).agg("index").sort(kind)
        yield from (((kind, name), np.array(rows)) for name, rows in groups.iter_rows())
    documents = [words(text) for text in items.select(WHOLE_TEXT).to_series()]
    if (topics := min(TOPICS, len(documents) // ITEMS_PER_TOPIC)) < 2:
        return
    vocabulary = Vocabulary(documents, FEWEST_ITEMS)
    counts = vocabulary.count(documents)
    columns = counts.tocsc()
    for word in np.argsort(-np.diff(columns.indptr), kind="stable")[:MOST_WORDS]:
        yield ("word", vocabulary.words[word]), columns[:, [word]].indices
    model = TopicModel(counts, topics)
    main = np.where(counts.sum(axis=1) > 0, model.mixtures(counts).argmax(axis=1), -1)
    names = np.array([" ".join(top) for top in model.top_words(vocabulary.words, 4)] + [""])
    for name in sorted(set(names[:-1].tolist())):
        yield ("topic", name), np.flatnonzero(names[main] == name)


def _moved(counts: Array, totals: Array, weeks: int) -> list[str]:
    """Which way each share moved, by Fisher's test, allowing for how many series were tested."""
    week, all_week = counts[:, -WEEK:].sum(axis=1), totals[-WEEK:].sum()
    either, everything = week + _before(counts, weeks).sum(axis=1), all_week + _before(totals, weeks).sum()
    up = stats.hypergeom.sf(week - 1, everything, either, all_week)
    down = stats.hypergeom.cdf(week, everything, either, all_week)
    luck = stats.false_discovery_control(np.fmin(2 * np.minimum(up, down), 1))
    return np.where(luck > FALSE_DISCOVERIES, "", np.where(up < down, "+", "-")).tolist()  # type: ignore[no-any-return]


def _summary(trends: list[Trend], series: Series, weeks: int) -> str:
    labels, days = [found.label for found in trends], len(_before(next(iter(series.values())), weeks))
    return (
        f"{labels.count('+'):,} series rise, {labels.count('-'):,} fade and {labels.count('0'):,} are steady, "
        f"taking the last week against the {days} days before."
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
        unshown=("before", "low", "high", "clear"),
    )
    return [*sections, every]


def _weekly(daily: Array) -> list[tuple[float, float]]:
    means = np.convolve(daily, np.ones(WEEK), "valid") / WEEK
    return list(enumerate(means.tolist(), 1 - len(means)))
