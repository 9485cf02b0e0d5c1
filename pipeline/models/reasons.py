"""Why a forecast came out as it did: the model's own contributions, summed by cause and put in words."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from math import isnan

from msgspec import Struct

from pipeline.arrays import Columns
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.items import Forecast
from pipeline.ledger import Ledger, features
from pipeline.models.cache import ModelCache
from pipeline.models.model import Model

Facts = Mapping[str, float]
MIN_EFFECT = 0.03


class Reason(Struct, frozen=True):
    cause: str
    text: str  # States a fact about the item. It holds numbers, but never anybody's words.
    effect: float  # In log-odds. Positive counts towards the outcome.


def reasons(model: Model, columns: Columns, *, buried: bool = False, most: int = 5) -> list[Reason]:
    """Return the strongest causes of one item's chance of popularity or, for a comment, of being buried."""
    effects: dict[str, float] = defaultdict(float)
    for name, moves in model.contributions(columns, "buried" if buried else "popular").items():
        cause = name.partition(".")[0]
        effects[_MERGED_CAUSES.get(cause, cause)] += float(moves[0])
    facts = defaultdict(lambda: float("nan"), {name: float(values[0]) for name, values in columns.items()})
    strongest = sorted(effects, key=lambda cause: -abs(effects[cause]))[:most]
    return [
        Reason(cause, _sentence(cause, facts, well=(effects[cause] > 0) != buried), round(effects[cause], 3))
        for cause in strongest
        if abs(effects[cause]) >= MIN_EFFECT
    ]


def reasons_for(
    ledger: Ledger, models: ModelCache, forecast: Forecast, *, buried: bool = False
) -> list[Reason]:
    """Return the reasons for a recorded forecast, from the features and the model that made it."""
    model, columns = models.named(forecast.model), features.of_item(ledger, forecast.name, forecast.age_s)
    return reasons(model, columns, buried=buried) if model and columns else []


def span(seconds: float) -> str:
    for unit, size in (("day", DAY), ("hour", HOUR)):
        if seconds >= 2 * size:
            return _count(seconds / size, unit)
    return _count(max(seconds / MINUTE, 1), "minute")


def _count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"


def _sentence(cause: str, facts: Facts, *, well: bool) -> str:
    if cause in _RECORDS:
        return _record(cause, facts)
    if cause in _SIMILARITY_SUBJECTS:
        return f"{_SIMILARITY_SUBJECTS[cause]} tends to do {'well' if well else 'poorly'} here"
    if cause in _SENTENCES:
        return _SENTENCES[cause](facts)
    return f"its {cause.replace('_', ' ')}"


def _subject(noun: str, facts: Facts) -> str:
    return "a text post" if noun == "site" and facts["format.self"] == 1 else f"this {noun}"


def _record(cause: str, facts: Facts) -> str:
    subject, count, percentile = _subject(cause, facts), facts[f"{cause}.count"], facts[f"{cause}.percentile"]
    if isnan(count):
        return "its author is not known" if cause == "author" else f"it has no {cause}"
    if count < 0.5:
        return f"{subject} has no record here"
    verdict = (
        "usually does well"
        if percentile > 0.02
        else "usually does poorly"
        if percentile < -0.02
        else "has a mixed record"
    )
    return f"{subject} {verdict}"


def _if_known(name: str, known: Callable[[float], str], unknown: str) -> Callable[[Facts], str]:
    return lambda facts: unknown if isnan(facts[name]) else known(facts[name])


def _last_seen(noun: str) -> Callable[[Facts], str]:
    return lambda facts: (
        f"{_subject(noun, facts)} was last seen here {span(idle_s)} earlier"
        if (idle_s := facts[f"{noun}_activity.idle_s"]) < 30 * DAY
        else f"{_subject(noun, facts)} has not been seen here lately"
    )


def _votes(facts: Facts) -> str:
    age = span(facts["votes.age_s"])
    return (
        f"it is {age} old"
        if isnan(facts["votes.score"])
        else f"{_count(facts['votes.score'], 'point')} in {age}"
    )


def _repost(facts: Facts) -> str:
    if facts["repost.ever"] < 0.5:
        return "no recent title is much like it"
    return f"a similar title was posted {span(facts['repost.age_s'])} earlier"


def _role(facts: Facts) -> str:
    if facts["role.poster"]:
        return "it is by the thread's poster"
    if facts["role.earlier"]:
        return f"its author has {_count(facts['role.earlier'], 'earlier comment')} in the thread"
    return "it is its author's first comment in the thread"


# Causes that a reader would not tell apart.
_MERGED_CAUSES = {
    "opening": "wording",
    "opening_activity": "repost",
    "similar_titles": "wording",
    "link": "link_activity",
}

_RECORDS = ("author", "site", "flair")

_SIMILARITY_SUBJECTS = {
    "wording": "wording like this",
    "topic": "this topic",
    "style": "writing in this style",
    "format": "this kind of post",
    "length": "text of this length",
    "hour": "this time of day and week",
    "context": "an item with this timing and place",
    "mood": "a comment in a conversation like this",
    "parent": "a reply to such a comment",
    "post": "a comment on such a post",
}

_SENTENCES: dict[str, Callable[[Facts], str]] = {
    "votes": _votes,
    "ratio": _if_known("ratio.up", lambda up: f"{up:.0%} of its votes are up", "its vote ratio is unknown"),
    "discussion": lambda f: f"{_count(f['discussion.comments'], 'comment')} in {span(f['votes.age_s'])}",
    "front_page": _if_known(
        "front_page.gap",
        lambda gap: f"it is {'on' if gap >= 0 else 'short of'} the front page",
        "its rank is unknown",
    ),
    "repost": _repost,
    "same_subject": lambda f: (
        f"{'several' if f['buzz.today'] > 0.5 else 'few'} of the day's posts are on the same subject"
    ),
    "topic_trend": lambda f: f"this topic is {'rising' if f['topic_trend.week'] > 0 else 'not rising'}",
    "bar": _if_known(
        "bar.score", lambda bar: f"popular here means over {_count(int(bar), 'point')}", "there is no bar yet"
    ),
    "competition": lambda f: f"{_count(f['competition.six_hours'], 'other post')} in the six hours before",
    "audience": lambda f: f"{_count(f['audience.hour'], 'comment')} across the community in the hour before",
    "author_activity": _last_seen("author"),
    "site_activity": _last_seen("site"),
    "link_activity": _last_seen("link"),
    "thread_age": _if_known(
        "thread_age.s", lambda s: f"the thread was {span(s)} old", "the thread's age is unknown"
    ),
    "thread_size": lambda f: f"{_count(f['thread_size.comments'], 'comment')} came before it",
    "thread_speed": lambda f: (
        f"the thread had {_count(f['thread_speed.hour'], 'comment')} in the hour before"
    ),
    "depth": lambda f: (
        "it is at the top level" if f["depth.level"] == 1 else f"it is {f['depth.level']:.0f} levels deep"
    ),
    "order": lambda f: f"it is reply number {f['order.siblings'] + 1:,.0f} to what it answers",
    "parent_age": _if_known(
        "parent_age.s", lambda s: f"it came {span(s)} after what it answers", "what it answers is unknown"
    ),
    "branch": lambda f: (
        f"its branch holds {f['branch.percent']:.0f}% of the thread"
        if f["depth.level"] > 1
        else "it starts a new branch"
    ),
    "role": _role,
}
