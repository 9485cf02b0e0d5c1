"""What the studies add to the moderators' report. This loads gensim and polars: keep it out of the daemon."""

from msgspec import convert

from pipeline.errors import UpdraftError
from pipeline.items import Kind
from pipeline.ledger import Ledger
from pipeline.studies import phrases, series
from pipeline.studies.kept import kept_texts
from pipeline.studies.phrases import Phrase
from pipeline.studies.series import Trend

MOST_TEXTS = 10_000


def rising_and_fading(
    ledger: Ledger, community: str, now: float | None = None, *, most: int = 5
) -> tuple[list[Trend], list[Trend]]:
    """Topics, words, domains and flairs whose posts clearly rose, and fell, in the week to `now`.

    Both lists are empty until three weeks of posts are kept.
    """
    try:
        found, _ = series.community_trends(kept_texts(ledger, [community], kind="post"), weeks=4, end=now)
    except UpdraftError:
        return [], []
    clear = [trend for trend in found if trend.clear]
    return series.ranked(clear, "+")[:most], series.ranked(clear, "-")[:most]


def telling_phrases(
    ledger: Ledger, community: str, kind: Kind = "post", *, most: int = 5
) -> tuple[list[Phrase], list[Phrase]]:
    """Word sets that raise, and lower, the odds of the top quarter of scores, and did so on held-out items.

    Both lists are empty while there is too little text.
    """
    try:
        found = phrases.study(kept_texts(ledger, [community], kind=kind, most=MOST_TEXTS)).document()
    except UpdraftError:
        return [], []
    raising, lowering = (
        [convert(row, Phrase) for row in found[key][: phrases.LISTED] if row["confirmed"]][:most]
        for key in ("raise", "lower")
    )
    return raising, lowering
