"""What a digest says about one community."""

from msgspec import Struct
from msgspec.structs import asdict

from bot.actions import outcomes, pausing
from bot.actions.alerts import current_threshold
from bot.actions.outcomes import ActionCounts
from bot.config.community import CommunitySettings
from bot.forums.naming import link
from pipeline.evaluation import Evaluation, evaluate
from pipeline.items import STAGES
from pipeline.ledger import Ledger, archive, digest, items, pauses, signals, thresholds
from pipeline.ledger.actions import PUBLIC
from pipeline.ledger.signals import JudgedAction
from pipeline.ledger.thresholds import Threshold
from pipeline.periods import Period, last_days
from pipeline.signals.comparison import Comparison, compare
from pipeline.signals.definitions import SIGNALS
from pipeline.studies.highlights import rising_and_fading, telling_phrases
from pipeline.workload import Workload, workload

_POSTS_LISTED = 3


class Post(Struct, frozen=True):
    title: str
    link: str
    p_popular: float | None  # At posting.
    score: int
    comments: int | None


class Message(Struct, frozen=True, kw_only=True):
    """An alert, flair or reply that was sent or would have been, and how its item ended."""

    at: float
    item: str  # Its name.
    kind: str  # The name of a signal, or "flair" or "reply".
    sent: bool
    text: str
    quotation: str  # The item's title or text. Empty once that is no longer kept.
    link: str
    right: bool | None  # None until the item has settled.
    score: int | None
    comments: int | None


class SignalSummary(ActionCounts, frozen=True):
    threshold: Threshold


class Digest(Struct, frozen=True, kw_only=True):
    """Users' words in here are as they were written, so quote them before they are shown."""

    community: str
    since: float
    until: float
    paused: bool  # Whether everything is.
    pauses: list[str]  # Each pause in force, in words.
    posts: int
    comments: int
    listed_since: float  # Where the lists of posts begin: later than `since` if posts have been archived.
    busiest: list[Post]
    workload: Workload | None
    signals: dict[str, SignalSummary]
    revivals: int  # Busy alerts about old threads that revived. They are in no figure of `signals`.
    public: dict[str, ActionCounts]  # By channel.
    messages: list[Message]  # Newest first.
    evaluations: list[Evaluation]
    hits: list[Post]
    false_alarms: list[Post]
    surprises: list[Post]
    rising: list[str]
    fading: list[str]
    raising: list[str]
    lowering: list[str]
    comparison: Comparison


def gather(ledger: Ledger, community: str, days: float, settings: CommunitySettings, now: float) -> Digest:
    """Return the digest of the last days up to the newest settled item, with the pauses in force `now`."""
    period = last_days(ledger, community, days)
    listed = Period(max(period.since, archive.archived_until(ledger, community, "post")), period.until)
    judged = _judged_by_kind(ledger, community, settings, period)
    in_force = thresholds.current(ledger, community)
    summaries = {}
    for name, alerts in settings.alerts.items():
        threshold = in_force.get(name) or current_threshold(ledger, community, SIGNALS[name], alerts)
        summaries[name] = SignalSummary(**asdict(outcomes.count_actions(judged[name])), threshold=threshold)
    posts, comments = digest.item_counts(ledger, community, period.since, period.until)
    evaluations = (evaluate(ledger, community, stage, since=period.since) for stage in STAGES)
    rising, fading = rising_and_fading(ledger, community)
    raising, lowering = telling_phrases(ledger, community)
    return Digest(
        community=community,
        since=period.since,
        until=period.until,
        paused=any(pause.scope == pauses.EVERYTHING for pause in pauses.in_force(ledger, community, now)),
        pauses=pausing.in_words(ledger, community, now, settings.time_zone),
        posts=posts,
        comments=comments,
        listed_since=listed.since,
        busiest=_posts(ledger, community, listed, "busiest"),
        workload=workload(ledger, community, settings.time_zone, period.until) if period.until else None,
        signals=summaries,
        revivals=outcomes.count_revivals(ledger, community, period),
        public={channel: outcomes.count_actions(judged[channel]) for channel in settings.channels},
        messages=_messages(ledger, judged),
        evaluations=[evaluation for evaluation in evaluations if evaluation],
        hits=_posts(ledger, community, listed, "hits"),
        false_alarms=_posts(ledger, community, listed, "false alarms"),
        surprises=_posts(ledger, community, listed, "surprises"),
        rising=[f"{trend.name} ({trend.kind})" for trend in rising],
        fading=[f"{trend.name} ({trend.kind})" for trend in fading],
        raising=[" + ".join(phrase.words) for phrase in raising],
        lowering=[" + ".join(phrase.words) for phrase in lowering],
        comparison=compare(ledger, community),
    )


def _judged_by_kind(
    ledger: Ledger, community: str, settings: CommunitySettings, period: Period
) -> dict[str, list[JudgedAction]]:
    """Return the period's actions, by signal or public channel."""
    judged = {
        purpose: signals.judged_actions(ledger, community, purpose, period.since, period.until)
        for purpose in (*settings.alerts, PUBLIC)
    }
    public = judged.pop(PUBLIC)
    return judged | {channel: [a for a in public if a.channel == channel] for channel in settings.channels}


def _messages(ledger: Ledger, judged: dict[str, list[JudgedAction]]) -> list[Message]:
    raised = [(kind, action) for kind, actions in judged.items() for action in outcomes.raised(actions)]
    found = items.find(ledger, {action.name for _, action in raised})
    messages = [
        Message(
            at=action.decided_at,
            item=action.name,
            kind=kind,
            sent=action.status == "done",
            text=action.text,
            quotation=found[action.name].title or found[action.name].body,
            link=link(found[action.name]),
            right=None if action.right is None else bool(action.right),
            score=action.score,
            comments=action.comments,
        )
        for kind, action in raised
    ]
    return sorted(messages, key=lambda message: -message.at)


def _posts(ledger: Ledger, community: str, period: Period, which: digest.Notable) -> list[Post]:
    notable = digest.notable_posts(ledger, community, which, period.since, period.until, _POSTS_LISTED)
    found = items.find(ledger, [post.name for post in notable])
    return [
        Post(found[post.name].title, link(found[post.name]), post.p_popular, post.score, post.comments)
        for post in notable
    ]
