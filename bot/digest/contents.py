"""What a digest says about one community."""

import math

from msgspec import Struct

from bot.actions.alerts import current_threshold
from bot.actions.quoting import disarm
from bot.config.community import CommunitySettings
from bot.forums.naming import link
from pipeline.clock import DAY
from pipeline.evaluation import Evaluation, evaluate
from pipeline.items import STAGES, Item
from pipeline.ledger import Ledger, digest, pauses, signals, thresholds
from pipeline.ledger.thresholds import Threshold
from pipeline.signals.comparison import Comparison, compare
from pipeline.signals.definitions import SIGNALS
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


class SignalSummary(Struct, frozen=True):
    """A signal's threshold, and what became of its alerts."""

    threshold: Threshold
    sent: int
    withheld: int
    settled: int  # Of those sent.
    right: int


class Digest(Struct, frozen=True, kw_only=True):
    """Users' words in here have been disarmed."""

    community: str
    since: float
    until: float
    paused: bool
    evaluations: list[Evaluation]
    hits: list[Call]
    false_alarms: list[Call]
    surprises: list[Call]
    signals: dict[str, SignalSummary]
    best_hours: list[Slot]
    rising: list[str]
    fading: list[str]
    raising: list[str]
    lowering: list[str]
    comparison: Comparison


def gather(
    ledger: Ledger, community: str, span_s: float, settings: CommunitySettings | None = None
) -> Digest:
    """The span ends with the last item to have settled, so that no day falls between two digests.

    `settings` give the thresholds where no daemon has set any, as after a replay.
    """
    until = digest.last_settled(ledger, community)
    since, in_force = until - span_s, thresholds.current(ledger, community)
    summaries = {}
    for name, alert_settings in (settings or CommunitySettings()).alerts.items():
        threshold = in_force.get(name) or current_threshold(ledger, community, SIGNALS[name], alert_settings)
        summaries[name] = SignalSummary(threshold, *signals.alert_counts(ledger, community, name, since))
    rising, fading = rising_and_fading(ledger, community)
    raising, lowering = telling_phrases(ledger, community)
    return Digest(
        community=community,
        since=since,
        until=until,
        paused=community in pauses.current(ledger),
        evaluations=[found for stage in STAGES if (found := evaluate(ledger, community, stage, since=since))],
        hits=_calls(ledger, community, since, "hits"),
        false_alarms=_calls(ledger, community, since, "false alarms"),
        surprises=_calls(ledger, community, since, "surprises"),
        signals=summaries,
        best_hours=_best_hours(ledger, community, until),
        rising=[f"{disarm(trend.name, 60)} ({trend.kind})" for trend in rising],
        fading=[f"{disarm(trend.name, 60)} ({trend.kind})" for trend in fading],
        raising=[disarm(" + ".join(phrase.words), 60) for phrase in raising],
        lowering=[disarm(" + ".join(phrase.words), 60) for phrase in lowering],
        comparison=compare(ledger, community),
    )


def _calls(ledger: Ledger, community: str, since: float, which: digest.Notable) -> list[Call]:
    rows = digest.notable_posts(ledger, community, which, since, _LISTED)
    return [
        Call(disarm(title, 100), link(Item(name, forum, community, "post", 0)), *rest)
        for name, forum, title, *rest in rows
    ]


def _best_hours(ledger: Ledger, community: str, until: float) -> list[Slot]:
    """The times of day whose posts are popular more often than chance explains, best first."""
    rows = digest.popularity_by_slot(ledger, community, until - _HOURS_OVER_S, _SLOT_HOURS)
    usual = sum(posts * rate for _, posts, rate in rows) / max(1, sum(posts for _, posts, _ in rows))
    return [
        Slot(slot * _SLOT_HOURS, (slot + 1) * _SLOT_HOURS, rate, usual)
        for slot, posts, rate in rows
        if posts >= 10 and rate > usual + _CLEAR_BY * math.sqrt(usual * (1 - usual) / posts)
    ]
