"""Daily series, and the means, deviations and labels that Warncke-Wang (2017) derives from them."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from scipy import stats

from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.studies.texts import WHOLE_TEXT, Vocabulary, words
from pipeline.studies.topics import TopicModel

WEEK, SPAN = 7, 84
MIN_DAYS = 21  # Under the five weeks of the method, since a ledger keeps text for 30 days by default.
MIN_ITEMS = 5
TOPICS, ITEMS_PER_TOPIC, MAX_WORDS = 20, 25, 300
FALSE_DISCOVERIES = 0.05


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
    before, week = weeks_before(daily, weeks), float(daily[-WEEK:].mean())
    half_width = stats.t.ppf(0.995, len(before) - 1) * before.std(ddof=1) / np.sqrt(len(before))
    low, high = float(before.mean() - half_width), float(before.mean() + half_width)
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
    """Return the trends in one community's items a day, and their series.

    Days are counted back from `end`, or from the last item.
    """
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
        if len(rows) >= MIN_ITEMS
    }
    if not series:
        raise UpdraftError(f"Nothing occurs {MIN_ITEMS} times in the last {days} days.")
    trends = [trend(*subject, daily, weeks) for subject, daily in series.items()]
    moved = _significant_moves(np.array(list(series.values())), np.bincount(day, minlength=days), weeks)
    return [replace(t, clear=t.label == way) for t, way in zip(trends, moved, strict=True)], series


def table_trends(table: pl.DataFrame, weeks: int) -> tuple[list[Trend], Series]:
    """Return the trends in a table of name, day and value. A day without a row counts as 0."""
    day = table["day"].to_numpy()
    days = _require_days(min(int(np.ptp(day)) + 1, SPAN))
    if (step := np.diff(np.unique(day)).min()) >= WEEK:
        raise UpdraftError(f"Trends need daily values, and these dates are {step} or more days apart.")
    recent = table.with_columns(pl.col("day") - (day.max() - days + 1)).filter(pl.col("day") >= 0)
    series = {
        ("series", name): np.bincount(on, values, days)
        for name, on, values in recent.group_by("name").agg("day", "value").sort("name").iter_rows()
    }
    return [trend(*subject, daily, weeks) for subject, daily in series.items()], series


def ranked(trends: list[Trend], label: str) -> list[Trend]:
    """Return the trends with a label: clear ones first, then by the size of the change in Poisson errors."""
    chosen = [found for found in trends if found.label == label]
    return sorted(
        chosen,
        key=lambda t: (not t.clear, -abs(t.mean_7 - t.before) / (abs(t.mean_7) + abs(t.before)) ** 0.5),
    )


def weeks_before(daily: Array, weeks: int) -> Array:
    return daily[..., -WEEK * (weeks + 1) : -WEEK]


def _require_days(days: int) -> int:
    if days < MIN_DAYS:
        raise UpdraftError(f"Trends need {MIN_DAYS} whole days, and there are {max(days, 0)}.")
    return days


def _subjects(items: pl.DataFrame) -> Iterator[tuple[tuple[str, str], Array]]:
    """Yield each domain, flair, common word and topic, with the rows that have it."""
    for kind in ("domain", "flair"):
        groups = items.with_row_index().filter(pl.col(kind) != "").group_by(kind).agg("index").sort(kind)
        yield from (((kind, name), np.array(rows)) for name, rows in groups.iter_rows())
    documents = [words(text) for text in items.select(WHOLE_TEXT).to_series()]
    if (topics := min(TOPICS, len(documents) // ITEMS_PER_TOPIC)) < 2:
        return
    vocabulary = Vocabulary(documents, MIN_ITEMS)
    counts = vocabulary.count(documents)
    columns = counts.tocsc()
    for word in np.argsort(-np.diff(columns.indptr), kind="stable")[:MAX_WORDS]:
        yield ("word", vocabulary.words[word]), columns[:, [word]].indices
    model = TopicModel(counts, topics)
    main = np.where(counts.sum(axis=1) > 0, model.mixtures(counts).argmax(axis=1), -1)
    names = np.array([" ".join(top) for top in model.top_words(vocabulary.words, 4)] + [""])
    for name in sorted(set(names[:-1].tolist())):
        yield ("topic", name), np.flatnonzero(names[main] == name)


def _significant_moves(counts: Array, totals: Array, weeks: int) -> list[str]:
    """Return "+", "-" or "" for each series' share of all items, by Fisher's test with FDR control."""
    week, all_week = counts[:, -WEEK:].sum(axis=1), totals[-WEEK:].sum()
    either, everything = (
        week + weeks_before(counts, weeks).sum(axis=1),
        all_week + weeks_before(totals, weeks).sum(),
    )
    up = stats.hypergeom.sf(week - 1, everything, either, all_week)
    down = stats.hypergeom.cdf(week, everything, either, all_week)
    p_value = stats.false_discovery_control(np.fmin(2 * np.minimum(up, down), 1))
    return list(np.where(p_value > FALSE_DISCOVERIES, "", np.where(up < down, "+", "-")).tolist())
