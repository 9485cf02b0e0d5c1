"""What the studies add to the moderators' report. It is slow, so the daemon runs it in a subprocess."""

from msgspec import convert

from pipeline.errors import UpdraftError
from pipeline.items import Kind
from pipeline.ledger import Ledger
from pipeline.ledger.texts import kept_records
from pipeline.studies import phrases, series
from pipeline.studies.phrases import Phrase
from pipeline.studies.series import Trend

MAX_TEXTS = 10_000
MAX_POSTS = 200_000


def rising_and_fading(
    ledger: Ledger, community: str, now: float | None = None, *, most: int = 5
) -> tuple[list[Trend], list[Trend]]:
    """Return the topics, words, domains and flairs that clearly rose, and fell, in the week to `now`.

    Both lists are empty until three weeks of posts are kept.
    """
    try:
        posts = [record.item for record in kept_records(ledger, [community], "post", MAX_POSTS)]
        found, _ = series.community_trends(posts, weeks=4, end=now)
    except UpdraftError:
        return [], []
    rising, fading = series.rising_and_fading(found)
    return rising[:most], fading[:most]


def telling_phrases(
    ledger: Ledger, community: str, kind: Kind = "post", *, most: int = 5
) -> tuple[list[Phrase], list[Phrase]]:
    """Return the confirmed word sets that raise, and that lower, the odds of a top-quarter score.

    Both lists are empty while there is too little text.
    """
    try:
        found = phrases.study(kept_records(ledger, [community], kind, MAX_TEXTS)).document()
    except UpdraftError:
        return [], []
    raising, lowering = ([convert(row, Phrase) for row in found[key][:most]] for key in ("raise", "lower"))
    return raising, lowering
