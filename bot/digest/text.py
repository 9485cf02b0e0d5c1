"""A digest as Markdown, plain enough to read in a terminal too."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from bot.digest.contents import Call, Digest, SignalSummary
from bot.forums.naming import community_label
from pipeline.evaluation import Evaluation
from pipeline.signals.definitions import SIGNALS

_MOMENTS = {"post": "Posts, at posting", "reading": "Posts, at early readings", "comment": "Comments"}


def write(digest: Digest) -> str:
    if not digest.until:
        return f"Nothing has settled in {community_label(digest.community)} yet.\n"
    sections: dict[str, Iterable[str]] = {
        "Accuracy": [*map(_accuracy, digest.evaluations)]
        or ["No forecast has settled. The bot is learning."],
        "Hits": map(_call, digest.hits),
        "Misses: expected to do well, and did not": map(_call, digest.false_alarms),
        "Misses: took off unexpectedly": map(_call, digest.surprises),
        "Alerts": (_summary(name, summary) for name, summary in digest.signals.items()),
        "Best hours to post": _hours(digest),
        "Topics and phrases": [*_words(digest)] or ["Nothing stands out."],
        "Does the bot move votes?": _comparison(digest),
    }
    since, until = (f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d}" for at in (digest.since, digest.until))
    parts = [
        f"{community_label(digest.community)}, {since} to {until}. Popular means in the top quarter by score."
    ]
    if digest.paused:
        parts.append("A moderator has paused the bot here.")
    for heading, lines in sections.items():
        if listed := "\n".join(f"- {line}" for line in lines):
            parts.append(f"**{heading}**\n\n{listed}")
    return "\n\n".join(parts) + "\n"


def _accuracy(evaluation: Evaluation) -> str:
    calls = evaluation.calls
    return (
        f"{_MOMENTS[evaluation.stage]}: {calls.accuracy:.0%} of {calls.n:,} calls were right. "
        f"Always giving the same answer would score {calls.majority_accuracy:.0%}."
    )


def _call(call: Call) -> str:
    return f"[{call.title}]({call.link}): given {call.p_popular:.0%}, and scored {call.score:,}"


def _summary(name: str, summary: SignalSummary) -> str:
    right = f" ({summary.right} right of {summary.settled} settled)" if summary.settled else ""
    return (
        f"{SIGNALS[name].title}: {summary.sent} sent{right}, {summary.withheld} withheld. "
        f"Now: {summary.threshold}."
    )


def _hours(digest: Digest) -> list[str]:
    return [
        f"{slot.from_hour:02}:00 to {slot.to_hour:02}:00 UTC: {slot.popular:.0%} of posts are popular, "
        f"against {slot.usual:.0%} over the whole day."
        for slot in digest.best_hours
    ] or ["No time of day is clearly better."]


def _words(digest: Digest) -> Iterator[str]:
    for label, names in (
        ("Rising", digest.rising),
        ("Fading", digest.fading),
        ("Words that go with doing well", digest.raising),
        ("Words that go with doing poorly", digest.lowering),
    ):
        if names:
            yield f"{label}: {'; '.join(names)}"


def _comparison(digest: Digest) -> Iterator[str]:
    comparison = digest.comparison
    for label, group in (("Given flair or a reply", comparison.shown), ("Left unshown", comparison.unshown)):
        if group.posts:
            yield f"{label}: {group.popular:.0%} of {group.posts:,} posts were popular."
    if comparison.shown.posts or comparison.unshown.posts:
        yield comparison.verdict
