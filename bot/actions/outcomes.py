"""How the alerts, flair and replies of a period turned out. The digest and Track record share it."""

from collections.abc import Sequence

from msgspec import Struct

from bot.actions import withheld
from pipeline.formatting import count
from pipeline.ledger import Ledger, signals
from pipeline.ledger.signals import JudgedAction
from pipeline.periods import Period


class ActionCounts(Struct, frozen=True):
    """Numbers of items. One that went to several channels counts once."""

    sent: int
    would_have_sent: int  # In a replay or a backfill, or while switched off.
    withheld: int  # For any other reason, such as a cap. Failures count here too.
    settled: int  # Of those that were, or would have been, sent.
    right: int  # Of those that settled.


def raised(judged: Sequence[JudgedAction]) -> list[JudgedAction]:
    """Return one action for each item that was written about, or would have been."""
    unsent = {a.name: a for a in judged if a.status == "withheld" and a.why in withheld.ONLY_NOT_SENT}
    return list((unsent | {a.name: a for a in judged if a.status == "done"}).values())


def count_actions(judged: Sequence[JudgedAction]) -> ActionCounts:
    found = raised(judged)
    sent = sum(action.status == "done" for action in found)
    return ActionCounts(
        sent=sent,
        would_have_sent=len(found) - sent,
        withheld=len({action.name for action in judged}) - len(found),
        settled=sum(action.right is not None for action in found),
        right=sum(bool(action.right) for action in found),
    )


def alert_counts(ledger: Ledger, community: str, signal: str, period: Period) -> ActionCounts:
    """Return what became of a signal's alerts on the items of a period."""
    return count_actions(signals.judged_actions(ledger, community, signal, period.since, period.until))


def count_revivals(ledger: Ledger, community: str, period: Period) -> int:
    """Return how many alerts in a period were, or would have been, sent about old threads that revived."""
    return signals.revival_alerts(ledger, community, period.since, period.until, withheld.ONLY_NOT_SENT)


def describe_revivals(number: int) -> str:
    return f"Also {count(number, 'alert')} about old threads that became active again. Those are not judged."
