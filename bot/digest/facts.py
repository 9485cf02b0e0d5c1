"""What a digest says about one community."""

import math

from msgspec import Struct

from bot.actions.quoting import inert
from bot.config.community import CommunitySettings
from bot.forums.naming import link
from pipeline.clock import DAY, HOUR
from pipeline.evaluation import Evaluation, evaluate
from pipeline.items import STAGES, Item
from pipeline.ledger import Ledger, pauses, thresholds
from pipeline.ledger.thresholds import Threshold
from pipeline.signals.comparison import Comparison, compare
from pipeline.signals.definitions import SIGNALS, Signal
from pipeline.studies.highlights import rising_and_fading, telling_phrases

_LISTED = 3
_SLOT_HOURS = 3
_HOURS_OVER_S = 90 * DAY
_CLEAR_BY = 2.5  # Standard errors. Of eight slots, one would often pass two by luck.


class Call(Struct, frozen=True):
    title: str
    link: str
    p_popular: float  # At posting.
    score: int


class Slot(Struct, frozen=True):
    from_hour: int  # UTC.
    to_hour: int
    popular: float
    usual: float


class Warnings(Struct, frozen=True):
    """A signal's threshold, and what became of its alerts."""

    threshold: Threshold
    sent: int
    withheld: int
    settled: int  # Of those sent.
    right: int


class Facts(Struct, frozen=True, kw_only=True):
    """Users' words in here have been made inert."""

    community: str
    since: float
    until: float
    paused: bool
    evaluations: list[Evaluation]
    hits: list[Call]
    false_alarms: list[Call]
    surprises: list[Call]
    signals: dict[str, Warnings]
    best_hours: list[Slot]
    rising: list[str]
    fading: list[str]
    raising: list[str]
    lowering: list[str]
    comparison: Comparison


def gather(ledger: Ledger, community: str, span_s: float, wishes: CommunitySettings | None = None) -> Facts:
    """The span ends with the last item to have settled, so that no day falls between two digests.

    `wishes` give the thresholds where no daemon has set any, as after a replay.
    """
    query = "SELECT created FROM items WHERE community = ? AND kind = ? AND score NOTNULL ORDER BY 1 DESC"
    until = max(ledger.value(query, [community, kind]) or 0 for kind in ("post", "comment"))
    since, in_force = until - span_s, thresholds.current(ledger, community)
    signals = {}
    for name, wish in (wishes or CommunitySettings()).alerts.items():
        threshold = in_force.get(name) or wish.threshold(ledger, community, SIGNALS[name])
        signals[name] = Warnings(threshold, *_alerts(ledger, community, SIGNALS[name], since))
    rising, fading = rising_and_fading(ledger, community)
    raising, lowering = telling_phrases(ledger, community)
    return Facts(
        community=community,
        since=since,
        until=until,
        paused=community in pauses.current(ledger),
        evaluations=[found for stage in STAGES if (found := evaluate(ledger, community, stage, since=since))],
        hits=_calls(ledger, community, since, "i.popular AND f.p_popular >= 0.5", "DESC"),
        false_alarms=_calls(ledger, community, since, "NOT i.popular AND f.p_popular >= 0.5", "DESC"),
        surprises=_calls(ledger, community, since, "i.breakout AND f.p_popular < 0.5", "ASC"),
        signals=signals,
        best_hours=_best_hours(ledger, community, until),
        rising=[f"{inert(trend.name, 60)} ({trend.kind})" for trend in rising],
        fading=[f"{inert(trend.name, 60)} ({trend.kind})" for trend in fading],
        raising=[inert(" + ".join(phrase.words), 60) for phrase in raising],
        lowering=[inert(" + ".join(phrase.words), 60) for phrase in lowering],
        comparison=compare(ledger, community),
    )


def _calls(ledger: Ledger, community: str, since: float, condition: str, order: str) -> list[Call]:
    rows = ledger.rows(
        f"""SELECT i.name, i.forum, t.title, f.p_popular, i.score
            FROM items i CROSS JOIN forecasts f ON f.item = i.id AND f.age_s = 0
                 CROSS JOIN texts t ON t.item = i.id
            WHERE i.community = ? AND i.kind = 'post' AND i.created > ? AND {condition}
            ORDER BY f.p_popular {order} LIMIT ?""",
        [community, since, _LISTED],
    )
    return [
        Call(inert(title, 100), link(Item(name, forum, community, "post", 0)), *rest)
        for name, forum, title, *rest in rows
    ]


def _alerts(ledger: Ledger, community: str, signal: Signal, since: float) -> list[int]:
    (counts,) = ledger.rows(
        f"""SELECT total(sent), total(NOT sent), total(sent AND i.popular NOTNULL),
                   total(sent AND i.popular NOTNULL AND {signal.right})
            FROM (SELECT item, max(status = 'done') AS sent FROM actions
                  WHERE community = ? AND purpose = ? AND decided_at > ? GROUP BY item) a
            CROSS JOIN items i ON i.id = a.item""",
        [community, signal.name, since],
    )
    return list(map(int, counts))


def _best_hours(ledger: Ledger, community: str, until: float) -> list[Slot]:
    """The times of day whose posts are popular more often than chance explains, best first."""
    rows = ledger.rows(
        """SELECT CAST(created AS INTEGER) % ?1 / ?2, count(*), avg(popular) FROM items
           WHERE community = ?3 AND kind = 'post' AND created > ?4 AND popular NOTNULL
           GROUP BY 1 ORDER BY 3 DESC""",
        [DAY, _SLOT_HOURS * HOUR, community, until - _HOURS_OVER_S],
    )
    usual = sum(posts * rate for _, posts, rate in rows) / max(1, sum(posts for _, posts, _ in rows))
    return [
        Slot(slot * _SLOT_HOURS, (slot + 1) * _SLOT_HOURS, rate, usual)
        for slot, posts, rate in rows
        if posts >= 10 and rate > usual + _CLEAR_BY * math.sqrt(usual * (1 - usual) / posts)
    ]
