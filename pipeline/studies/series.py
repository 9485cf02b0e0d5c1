"""Daily series, and the means, deviations and labels that Warncke-Wang (2017) derives from them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy import stats

from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.items import Item
from pipeline.studies.scoring import discoveries
from pipeline.studies.texts import Vocabulary, whole_text, words
from pipeline.studies.topics import TopicModel

WEEK, SPAN = 7, 84
MIN_DAYS = 21  # Under the five weeks of the method, since a ledger keeps text for 30 days by default.
MIN_ITEMS = 5
TOPICS, ITEMS_PER_TOPIC = 20, 25
MAX_WORDS = 2000
# A clear trend's share has changed by more than this factor. On a large input, filler words drift by
# smaller ones that are still beyond chance.
MIN_RATIO = 4 / 3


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
    strength: float  # The change against what chance gives a count of its size. Positive if it rose.
    clear: bool | None = None  # Its share moved by more than MIN_RATIO. None for a series from a table.
    share_ratio: float | None = None  # Last week's share over the earlier one. None if that was 0.


Series = dict[tuple[str, str], Array]  # By kind and name, a value a day, oldest first.
DailyValue = tuple[str, int, float]  # A series' name, a day since the epoch, and a value.


def trend(kind: str, name: str, daily: Array, weeks: int) -> Trend:
    """Label a series by its last week's mean, against the 99% interval of the `weeks` before."""
    before, week = weeks_before(daily, weeks), float(daily[-WEEK:].mean())
    half_width = stats.t.ppf(0.995, len(before) - 1) * before.std(ddof=1) / np.sqrt(len(before))
    low, high = float(before.mean() - half_width), float(before.mean() + half_width)
    spans = [daily[-days:] if len(daily) >= days else None for days in (28, SPAN)]
    mean_28, mean_84 = (None if span is None else float(span.mean()) for span in spans)
    sd_28, sd_84 = (None if span is None else float(span.std(ddof=1)) for span in spans)
    steady = low <= week <= high or np.isclose(week, before.mean())
    label: Literal["+", "0", "-"] = "0" if steady else "+" if week > high else "-"
    usual = float(before.mean())
    strength = (week - usual) / ((abs(week) + abs(usual)) ** 0.5 or 1)
    sd_7 = float(daily[-WEEK:].std(ddof=1))
    return Trend(name, kind, label, week, mean_28, mean_84, sd_7, sd_28, sd_84, usual, low, high, strength)


def community_trends(
    items: Sequence[Item], weeks: int, end: float | None = None
) -> tuple[list[Trend], Series]:
    """Return the trends in one community's items a day, and their series.

    Days are counted back from `end`, or from the last item.
    """
    dated = [item for item in items if item.created]
    if not dated:
        raise UpdraftError("Trends need the time of each item, and there is no created_utc.")
    created = np.array([item.created for item in dated])
    ago = ((created.max() if end is None else end) - created) // DAY
    days = _require_days(min(int(ago.max()), SPAN))  # The oldest day is not a whole one.
    is_recent = (ago >= 0) & (ago < days)
    recent, day = list(compress(dated, is_recent)), days - 1 - ago[is_recent].astype(int)
    documents = [words(whole_text(item)) for item in recent]
    series = {
        subject: np.bincount(day[rows], minlength=days)
        for subject, rows in _subjects(recent, documents)
        if len(rows) >= MIN_ITEMS
    }
    if not series:
        raise UpdraftError(f"Nothing occurs {MIN_ITEMS} times in the last {days} days.")

    # A word's share is of all words, or a week of longer comments would make every common word rise.
    all_items = np.bincount(day, minlength=days)
    all_words = np.bincount(day, [len(set(document)) for document in documents], days)
    totals = np.array([all_words if kind == "word" else all_items for kind, _ in series])
    shifts = _share_shifts(np.array(list(series.values())), totals, weeks)
    trends = [
        replace(trend(*subject, daily, weeks), clear=clear, share_ratio=ratio, strength=strength)
        for (subject, daily), (clear, ratio, strength) in zip(series.items(), shifts, strict=True)
    ]
    return trends, series


def table_trends(rows: Sequence[DailyValue], weeks: int) -> tuple[list[Trend], Series]:
    """Return the trends in some named daily series. A day without a row counts as 0."""
    dates = np.unique([day for _, day, _ in rows])
    days = _require_days(min(int(np.ptp(dates)) + 1, SPAN))
    step = np.diff(dates).min()
    if step >= WEEK:
        raise UpdraftError(f"Trends need daily values, and these dates are {step} or more days apart.")
    first_day = dates[-1] - days + 1
    series: Series = defaultdict(lambda: np.zeros(days))
    for name, day, value in sorted(rows):
        if day >= first_day:
            series["series", name][day - first_day] += value
    return [trend(*subject, daily, weeks) for subject, daily in series.items()], dict(series)


def rising_and_fading(trends: Sequence[Trend]) -> tuple[list[Trend], list[Trend]]:
    """Return the trends that rise and those that fade, strongest first.

    A community's trend must be clear. A table's has no shares, so its label decides.
    """
    strongest = sorted(trends, key=lambda found: -abs(found.strength))
    moved = [found for found in strongest if (found.label != "0" if found.clear is None else found.clear)]
    return [found for found in moved if found.strength > 0], [found for found in moved if found.strength < 0]


def weeks_before(daily: Array, weeks: int) -> Array:
    return daily[..., -WEEK * (weeks + 1) : -WEEK]


def _require_days(days: int) -> int:
    if days < MIN_DAYS:
        raise UpdraftError(f"Trends need {MIN_DAYS} whole days, and there are {max(days, 0)}.")
    return days


def _subjects(items: Sequence[Item], documents: list[list[str]]) -> Iterator[tuple[tuple[str, str], Array]]:
    """Yield each domain, flair, common word and topic, with the rows that have it."""
    for kind in ("domain", "flair"):
        rows_with = defaultdict(list)
        for row, item in enumerate(items):
            rows_with[getattr(item, kind)].append(row)
        yield from (((kind, name), np.array(rows)) for name, rows in sorted(rows_with.items()) if name)
    topics = min(TOPICS, len(documents) // ITEMS_PER_TOPIC)
    if topics < 2:
        return
    vocabulary = Vocabulary(documents, MIN_ITEMS)
    counts = vocabulary.count(documents)
    columns = counts.tocsc()
    rows_of_words = np.split(columns.indices, columns.indptr[1:-1])
    for word in np.argsort(-np.diff(columns.indptr), kind="stable")[:MAX_WORDS]:
        yield ("word", vocabulary.words[word]), rows_of_words[word]
    model = TopicModel(counts, topics)
    main = np.where(counts.sum(axis=1) > 0, model.mixtures(counts).argmax(axis=1), -1)
    names = np.array([" ".join(top) for top in model.top_words(vocabulary.words, 4)] + [""])
    for name in sorted(set(names[:-1].tolist())):
        yield ("topic", name), np.flatnonzero(names[main] == name)


def _share_shifts(counts: Array, totals: Array, weeks: int) -> list[tuple[bool, float | None, float]]:
    """Return `clear`, `share_ratio` and `strength` for each row of daily counts, given its daily totals."""
    week, before = counts[:, -WEEK:].sum(axis=1), weeks_before(counts, weeks).sum(axis=1)
    # If a share is steady, these are the odds that one of its occurrences falls in the last week.
    odds = totals[:, -WEEK:].sum(axis=1) / np.maximum(weeks_before(totals, weeks).sum(axis=1), 1)
    either = week + before
    rise = stats.binom.sf(week - 1, either, odds * MIN_RATIO / (1 + odds * MIN_RATIO))
    fall = stats.binom.cdf(week, either, odds / (MIN_RATIO + odds))
    clear = discoveries(2 * np.minimum(rise, fall)) & (odds > 0)
    expected = either * odds / (1 + odds)
    strengths = (week - expected) / np.sqrt(np.maximum(expected, 1))
    ratios = [
        now / usual if usual else None
        for now, usual in zip(week.tolist(), (before * odds).tolist(), strict=True)
    ]
    return list(zip(clear.tolist(), ratios, strengths.tolist(), strict=True))
