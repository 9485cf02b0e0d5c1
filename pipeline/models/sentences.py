"""The sentence for each cause of a forecast.

Each cause has a function that yields true statements about an item, best first, each with the way that
a reader would take it. The first that agrees with the cause's effect is used. So a sentence cannot
oppose its arrow, and causes that a reader would not tell apart share one sentence.
"""

from collections.abc import Callable, Iterator
from math import isnan, nan

from msgspec import Struct

from pipeline.clock import DAY, HOUR
from pipeline.formatting import count, span
from pipeline.items import Kind, Outcome

UNFAMILIAR = "most of its words are unfamiliar here, so its wording says little"

# The cause that each group of features belongs to. Others, such as the day's bar, tell a reader nothing.
CAUSE_OF = {
    group: cause
    for cause, groups in {
        "wording": ("wording", "meaning", "similar_titles", "opening", "topic", "style"),
        "length": ("length",),
        "author": ("author", "author_activity"),
        "site": ("site", "site_activity", "format"),
        "flair": ("flair",),
        "repost": ("repost", "link", "link_activity", "same_subject"),
        "hour": ("hour",),
        "competition": ("competition",),
        "votes": ("votes", "ratio"),
        "front_page": ("front_page",),
        "discussion": ("discussion",),
        "thread_age": ("thread_age", "thread_size"),
        "thread_speed": ("thread_speed",),
        "position": ("depth", "order", "parent_age", "branch"),
        "role": ("role",),
        "parent": ("parent",),
        "post": ("post",),
    }.items()
    for group in groups
}

NOTABLE = 0.3  # Standard deviations from the average item, before a figure is called high or low.
NOTABLE_RECORD = 0.03  # Of the mean percentile, from the middle.
UNFAMILIAR_NOVELTY = 2.5  # Standard deviations. About one real item in a hundred is further out.
UNFAMILIAR_SIMILARITY = 0.05  # A title this unlike every recent one shares no telling word with them.
SHORT_BODY_CHARACTERS = 100
REPOST_SIMILARITY = 0.6
SEVERAL = 3  # A smaller count does not read as many, however rare it is in a quiet community.
NEAR_THE_TOP = 5  # Posts.
RECENT_S = 30 * DAY

# What items tend to do, if an outcome is less likely and if it is likelier.
_TENDENCIES: dict[Outcome, tuple[str, str]] = {
    "popular": ("tend to do poorly here", "tend to do well here"),
    "breakout": ("seldom take off here", "take off more often than most here"),
    "buried": ("are seldom voted down here", "are voted down more often than most here"),
    "busy": ("tend to draw few comments here", "tend to draw many comments here"),
}

Statement = tuple[str, bool]  # A text, and whether a reader would take it to make the outcome likelier.


class Facts(Struct, frozen=True):
    """What a model was told about one item. Indexing gives a feature's value, or NaN if it is unknown."""

    values: dict[str, float]
    deviations: dict[str, float]  # From the model's average item, in standard deviations.
    outcome: Outcome
    noun: Kind

    def __getitem__(self, name: str) -> float:
        return self.values.get(name, nan)

    def is_high(self, name: str) -> bool:
        return self.deviations.get(name, 0) > NOTABLE

    def is_low(self, name: str) -> bool:
        return self.deviations.get(name, 0) < -NOTABLE


def sentence(cause: str, facts: Facts, *, likelier: bool) -> str:
    """Return a true sentence about a cause that points the given way, or "" if there is none."""
    return next((text for text, points_up in _STATEMENTS[cause](facts) if points_up == likelier), "")


def is_unfamiliar(facts: Facts) -> bool:
    """Return whether the community has seen too little of an item's words to judge by them."""
    is_novel = facts.deviations.get("wording.novelty", 0) > UNFAMILIAR_NOVELTY
    is_only_a_title = facts["length.body"] < SHORT_BODY_CHARACTERS
    return is_novel or (is_only_a_title and facts["repost.ever"] < UNFAMILIAR_SIMILARITY)


def _some(number: float, noun: str) -> str:
    return count(number, noun) if number else f"no {noun}s"


def _tendency(subject: str, facts: Facts) -> Iterator[Statement]:
    """Yield both ways of saying what the model has learned about a plural subject."""
    less, more = _TENDENCIES[facts.outcome]
    yield f"{subject} {more}", True
    yield f"{subject} {less}", False


def _record(group: str, subject: str, facts: Facts) -> Iterator[Statement]:
    """Yield how the earlier items of an author, site or flair did on the outcome at hand."""
    if not facts[f"{group}.count"] >= 0.5:
        return
    if facts.outcome in ("popular", "breakout"):
        percentile = facts[f"{group}.percentile"]
        if abs(percentile) > NOTABLE_RECORD:
            yield f"{subject} did {'well' if percentile > 0 else 'poorly'} here", percentile > 0
        return
    more, less = "drew more comments than most", "drew few comments"
    if facts.outcome == "buried":
        more, less = "were voted down more often than most", "were seldom voted down"
    if facts.is_high(f"{group}.secondary"):
        yield f"{subject} {more}", True
    if facts.is_low(f"{group}.secondary") and facts[f"{group}.count"] >= 2:  # A short record reads low.
        yield f"{subject} {less}", False


def _wording(facts: Facts) -> Iterator[Statement]:
    if facts["format.self"] == 0:  # The wording model reads a post's link too.
        return _tendency("posts with a title and link like this", facts)
    return _tendency(f"{facts.noun}s worded like this", facts)


def _length(facts: Facts) -> Iterator[Statement]:
    if facts["format.self"] == 1:
        feature, subject = "length.body", "posts with a {} text"
    elif facts.noun == "post":
        feature, subject = "length.characters", "posts with a {} title"
    else:
        feature, subject = "length.characters", "{} comments"
    if facts.is_high(feature):
        yield from _tendency(subject.format("long"), facts)
    if facts.is_low(feature):
        yield from _tendency(subject.format("short"), facts)


def _author(facts: Facts) -> Iterator[Statement]:
    yield from _record("author", f"this author's earlier {facts.noun}s", facts)
    if facts["author_activity.idle_s"] < DAY:
        yield f"this author had already posted {span(facts['author_activity.idle_s'])} earlier", False
    if facts["author.count"] < 0.5:
        yield "this author has no recent track record here", facts.outcome == "buried"


def _site(facts: Facts) -> Iterator[Statement]:
    if facts["format.self"] == 1:
        yield from _tendency("text posts", facts)
        return
    yield from _record("site", "earlier links to this site", facts)
    if facts["format.picture"] == 1:
        yield from _tendency("pictures", facts)
    if facts["format.video"] == 1:
        yield from _tendency("videos", facts)
    if facts["site.count"] < 0.5:
        yield "this site has no recent track record here", False


def _flair(facts: Facts) -> Iterator[Statement]:
    return _record("flair", "earlier posts with this flair", facts)


def _repost(facts: Facts) -> Iterator[Statement]:
    if facts["link_activity.idle_s"] < RECENT_S:
        yield f"the same link was posted {span(facts['link_activity.idle_s'])} earlier", False
    if facts["repost.ever"] > REPOST_SIMILARITY:
        yield f"a very similar title was posted {span(facts['repost.age_s'])} earlier", False


def _hour(facts: Facts) -> Iterator[Statement]:
    return _tendency(f"{facts.noun}s made at this time of day and week", facts)


def _competition(facts: Facts) -> Iterator[Statement]:
    posts = facts["competition.six_hours"]
    if facts.is_high("competition.six_hours") and posts >= SEVERAL:
        yield f"it has more competition than usual: {count(posts, 'post')} in the six hours before", False
    if facts.is_low("competition.six_hours"):
        yield f"it has little competition: {_some(posts, 'post')} in the six hours before", True


def _votes(facts: Facts) -> Iterator[Statement]:
    if isnan(facts["votes.score"]):
        return
    figures = f"{count(facts['votes.score'], 'point')} in {span(facts['votes.age_s'])}"
    if facts["votes.score"] > 1 and not facts.is_low("votes.rate"):  # The first is its author's own.
        yield f"{figures} is a good pace here", True
    if not facts.is_high("votes.rate"):
        yield f"{figures} is a slow pace here", False
    if facts.is_low("ratio.up"):
        yield f"only {facts['ratio.up']:.0%} of its votes are up", False


def _front_page(facts: Facts) -> Iterator[Statement]:
    if facts["front_page.rank"] < NEAR_THE_TOP:
        yield "it is near the top of this community's hot list", True
    if facts["front_page.gap"] < 0:
        yield "it is not on the first page of this community's hot list", False


def _discussion(facts: Facts) -> Iterator[Statement]:
    comments, age_s = facts["discussion.comments"], facts["votes.age_s"]
    if isnan(comments) or isnan(age_s):
        return
    if comments == 0:
        yield f"it has no comments after {span(age_s)}", False
        return
    if comments >= SEVERAL and not facts.is_low("discussion.rate"):
        yield f"it drew {count(comments, 'comment')} in {span(age_s)}", True
    if facts.is_low("discussion.rate"):
        yield f"it drew only {count(comments, 'comment')} in {span(age_s)}", False


# A comment must be seen to be voted on, either way. So what follows points the same way for every outcome.


def _thread_age(facts: Facts) -> Iterator[Statement]:
    age_s, earlier = facts["thread_age.s"], facts["thread_size.comments"]
    if facts.is_low("thread_age.s"):
        yield f"it came early, {span(age_s)} after the post, so more people will vote on it", True
    if facts.is_high("thread_age.s"):
        yield f"it came late, {span(age_s)} after the post, so fewer people will vote on it", False
    if earlier == 0:
        yield "it is the thread's first comment", True
    elif facts.is_low("thread_size.comments"):
        yield f"only {count(earlier, 'comment')} came before it", True
    if facts.is_high("thread_size.comments"):
        yield f"{count(earlier, 'comment')} came before it", False


def _thread_speed(facts: Facts) -> Iterator[Statement]:
    comments = facts["thread_speed.hour"]
    if facts.is_high("thread_speed.hour") and comments >= SEVERAL:
        yield f"the thread was lively, with {count(comments, 'comment')} in the hour before", True
    if facts.is_low("thread_speed.hour") and facts["thread_age.since_first_s"] > HOUR:
        yield f"the thread had gone quiet, with {_some(comments, 'comment')} in the hour before", False


def _position(facts: Facts) -> Iterator[Statement]:
    level, siblings, delay_s = facts["depth.level"], facts["order.siblings"], facts["parent_age.s"]
    if level == 1:
        yield "it is a top-level comment, where most people read and vote", True
        return
    if facts.is_low("parent_age.s"):
        yield f"it is a quick reply, {span(delay_s)} after the comment that it answers", True
    if siblings == 0:
        yield "it is the first reply to its comment", True
    if level >= 4:
        yield f"it is {level:.0f} levels deep, where few people read and vote", False
    if facts.is_high("parent_age.s"):
        yield f"it is a late reply, {span(delay_s)} after the comment that it answers", False
    if siblings >= 2:
        yield f"the comment that it answers already had {siblings:,.0f} replies", False


def _role(facts: Facts) -> Iterator[Statement]:
    if facts["role.poster"] == 1:
        yield from _tendency("comments by a thread's own poster", facts)
    if facts["role.answers_back"] == 1:
        yield from _tendency("replies in a back-and-forth", facts)


def _parent(facts: Facts) -> Iterator[Statement]:
    if facts["depth.level"] > 1:
        yield from _tendency("replies to comments like the one above it", facts)


def _post(facts: Facts) -> Iterator[Statement]:
    if not isnan(facts["thread_age.s"]):  # Otherwise its post was never seen.
        yield from _tendency("comments under posts like this one", facts)


_STATEMENTS: dict[str, Callable[[Facts], Iterator[Statement]]] = {
    "wording": _wording,
    "length": _length,
    "author": _author,
    "site": _site,
    "flair": _flair,
    "repost": _repost,
    "hour": _hour,
    "competition": _competition,
    "votes": _votes,
    "front_page": _front_page,
    "discussion": _discussion,
    "thread_age": _thread_age,
    "thread_speed": _thread_speed,
    "position": _position,
    "role": _role,
    "parent": _parent,
    "post": _post,
}
