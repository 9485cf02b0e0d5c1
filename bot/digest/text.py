"""A digest as Markdown, plain enough to read in a terminal too."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from bot.digest.facts import Call, Facts, Warnings
from pipeline.evaluation import Evaluation
from pipeline.signals.definitions import SIGNALS

_MOMENTS = {"post": "Posts, at posting", "reading": "Posts, at early readings", "comment": "Comments"}


def write(facts: Facts) -> str:
    if not facts.until:
        return f"Nothing has settled in r/{facts.community} yet.\n"
    sections: dict[str, Iterable[str]] = {
        "Accuracy": [*map(_accuracy, facts.evaluations)] or ["No forecast has settled. The bot is learning."],
        "Hits": map(_call, facts.hits),
        "Misses: expected to do well, and did not": map(_call, facts.false_alarms),
        "Misses: took off unexpectedly": map(_call, facts.surprises),
        "Alerts": (_warnings(name, warnings) for name, warnings in facts.signals.items()),
        "Best hours to post": _hours(facts),
        "Topics and phrases": [*_words(facts)] or ["Nothing stands out."],
        "Does the bot move votes?": _comparison(facts),
    }
    since, until = (f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d}" for at in (facts.since, facts.until))
    parts = [f"r/{facts.community}, {since} to {until}. Popular means in the top quarter by score."]
    if facts.paused:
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


def _warnings(name: str, warnings: Warnings) -> str:
    right = f" ({warnings.right} right of {warnings.settled} settled)" if warnings.settled else ""
    return (
        f"{SIGNALS[name].title}: {warnings.sent} sent{right}, {warnings.withheld} withheld. "
        f"Now: {warnings.threshold}."
    )


def _hours(facts: Facts) -> list[str]:
    return [
        f"{slot.from_hour:02}:00 to {slot.to_hour:02}:00 UTC: {slot.popular:.0%} of posts are popular, "
        f"against {slot.usual:.0%} over the whole day."
        for slot in facts.best_hours
    ] or ["No time of day is clearly better."]


def _words(facts: Facts) -> Iterator[str]:
    for label, names in (
        ("Rising", facts.rising),
        ("Fading", facts.fading),
        ("Words that go with doing well", facts.raising),
        ("Words that go with doing poorly", facts.lowering),
    ):
        if names:
            yield f"{label}: {'; '.join(names)}"


def _comparison(facts: Facts) -> Iterator[str]:
    comparison = facts.comparison
    for label, group in (("Given flair or a reply", comparison.shown), ("Left unshown", comparison.unshown)):
        if group.posts:
            yield f"{label}: {group.popular:.0%} of {group.posts:,} posts were popular."
    if comparison.shown.posts or comparison.unshown.posts:
        yield comparison.verdict
