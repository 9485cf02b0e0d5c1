"""A digest in words: Markdown for a forum, or plain text for a terminal."""

import calendar
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from bot.actions import quoting
from bot.actions.alert_texts import LOWER_PRECISION
from bot.actions.outcomes import ActionCounts, describe_revivals
from bot.digest.contents import Digest, Message, Post
from bot.forums.naming import community_label
from pipeline.evaluation import Evaluation
from pipeline.formatting import count
from pipeline.periods import Period
from pipeline.signals.definitions import BUSY, SIGNALS
from pipeline.workload import STRETCH_HOURS, WEEK_HOURS

_QUOTE_LENGTH = 100
# Hours are worth naming only if they have this many times the usual load, and this many items in all.
_PEAK_FACTOR, _FEWEST_IN_A_PEAK = 1.3, 8
_PUBLIC_TITLES = {"flair": "Flair", "reply": "Replies"}
_STAGE_TITLES = {"post": "New posts", "reading": "Posts, later forecasts", "comment": "Comments"}


class Style(NamedTuple):
    heading: str  # A format with one field.
    link: str  # Likewise.
    quote: Callable[[str], str]
    messages_listed: int  # Of alerts, and again of flair and replies.


# Modmail and private messages hold 10,000 characters, so they list no messages. Moderators had those anyway.
MARKDOWN = Style("**{}**\n", "([open]({}))", quoting.for_markdown, messages_listed=0)
TERMINAL = Style("{}", "{}", quoting.for_terminal, messages_listed=10)


def write(digest: Digest, style: Style, time_zone: str) -> str:
    label = community_label(digest.community)
    if not digest.until:
        return f"Nothing has settled in {label} yet.\n"
    alerts = [message for message in digest.messages if message.kind in SIGNALS]
    public = [message for message in digest.messages if message.kind not in SIGNALS]
    was_silent = not any(message.sent for message in alerts)
    sections: dict[str, Iterable[str]] = {
        "Busiest threads": (
            _post(post, style, count(post.comments or 0, "comment")) for post in digest.busiest
        ),
        f"When to have cover ({time_zone})": _workload(digest),
        "Alerts": _signals(digest),
        "What it would have told you" if was_silent else "What it told you": _messages(
            alerts, style, time_zone
        ),
        "Flair and replies": [
            *_public_counts(digest),
            *_messages(_one_for_each_post(public), style, time_zone),
        ],
        "Does the bot change votes?": _comparison(digest),
        "Topics and phrases": _words(digest, style),
        "Took off unexpectedly": (_forecast(post, style) for post in digest.surprises),
        "Did well, as expected": (_forecast(post, style) for post in digest.hits),
        "Expected to do well, and did not": (_forecast(post, style) for post in digest.false_alarms),
        "Forecasts of the top quarter by score": [*map(_accuracy, digest.evaluations)]
        or ["No forecast has been checked yet. The bot is learning."],
    }
    volume = count(digest.posts, "post") + (
        f" and {count(digest.comments, 'comment')}" if digest.comments else ""
    )
    parts = [f"{label}, {Period(digest.since, digest.until)}: {volume}."]
    if digest.listed_since > digest.since:
        listed_period = Period(digest.listed_since, digest.until)
        parts.append(f"Older posts are archived, so the lists of posts cover only {listed_period}.")
    if digest.pauses:
        parts.append(f"Paused: {'; '.join(digest.pauses)}.")
    for heading, lines in sections.items():
        listed = "\n".join(f"- {line}" for line in lines)
        if listed:
            parts.append(f"{style.heading.format(heading)}\n{listed}")
    return "\n\n".join(parts) + "\n"


def _quote(text: str, style: Style) -> str:
    return style.quote(quoting.one_line(text, _QUOTE_LENGTH))


def _item(text: str, link: str, style: Style) -> str:
    parts = _quote(text, style) if text else "", style.link.format(link) if link else ""
    return " ".join(filter(None, parts))


def _post(post: Post, style: Style, remark: str) -> str:
    return f"{remark}: {_item(post.title, post.link, style)}"


def _forecast(post: Post, style: Style) -> str:
    chance = f"its chance of the top quarter was {post.p_popular:.0%} at posting"
    return _post(post, style, f"{count(post.score, 'point')} ({chance})")


def _workload(digest: Digest) -> Iterator[str]:
    load = digest.workload
    if load is None:
        return
    usual_per_hour = sum(map(sum, load.week)) / WEEK_HOURS
    least_per_hour = max(_PEAK_FACTOR * usual_per_hour, _FEWEST_IN_A_PEAK / STRETCH_HOURS)
    peaks = [stretch for stretch in load.busiest if stretch.per_hour >= least_per_hour]
    for peak in peaks:
        yield f"{peak}: usually about {count(peak.per_hour * STRETCH_HOURS, load.kind)}."
    if not peaks:
        yield "No hours are clearly busier than the rest."
    by_day = ", ".join(
        f"{day} {sum(hours):,.0f}" for day, hours in zip(calendar.day_abbr, load.week, strict=True)
    )
    yield f"{load.kind.capitalize()}s on a usual day: {by_day}."


def _counts(counts: ActionCounts) -> str:
    numbers = {"sent": counts.sent, "would have been sent": counts.would_have_sent}
    raised = " and ".join(f"{number:,} {what}" for what, number in numbers.items() if number)
    sentences = [f"{raised or 'none'}."]
    if counts.settled:
        sentences.append(f"Right: {counts.right:,} of {counts.settled:,}.")
    if counts.withheld:
        sentences.append(f"Held back: {counts.withheld:,} (Actions, on the dashboard, says why).")
    return " ".join(sentences)


def _signals(digest: Digest) -> Iterator[str]:
    has_readings = any(evaluation.stage == "reading" for evaluation in digest.evaluations)
    for name, summary in digest.signals.items():
        if SIGNALS[name].kind == "comment" and not digest.comments:
            continue
        line = f"{SIGNALS[name].title}: {_counts(summary)}"
        if name == BUSY.name and digest.revivals:
            line += f" {describe_revivals(digest.revivals)}"
        if summary.threshold.value is None:
            line += f" Silent for now: {summary.threshold.note}."
        elif name == BUSY.name and not digest.comments and not has_readings:
            line += " No comments were read, so it can go only by the post itself."
        yield line
    if any(summary.threshold.status == "out of reach" for summary in digest.signals.values()):
        yield LOWER_PRECISION


def _public_counts(digest: Digest) -> Iterator[str]:
    for channel, counts in digest.public.items():
        if counts.sent or counts.would_have_sent:
            yield f"{_PUBLIC_TITLES[channel]}: {_counts(counts)}"


def _one_for_each_post(public: list[Message]) -> list[Message]:
    """Where a post had both flair and a reply, keep the reply, which says more."""
    replied = {message.item for message in public if message.kind == "reply"}
    return [message for message in public if message.kind == "reply" or message.item not in replied]


def _messages(messages: list[Message], style: Style, time_zone: str) -> Iterator[str]:
    listed = messages[: style.messages_listed]
    for message in listed:
        at = datetime.fromtimestamp(message.at, ZoneInfo(time_zone))
        prefix = "" if message.kind in SIGNALS else f"{message.kind}: "
        text = quoting.one_line(message.text.partition("\n\n")[0], max_length=1000)
        lines = [
            f"{at.day} {at:%b %H:%M}, {prefix}{text}",
            _item(message.quotation, message.link, style),
            _outcome(message),
        ]
        yield "\n  ".join(filter(None, lines))
    if listed and len(messages) > len(listed):
        yield f"And {len(messages) - len(listed):,} more. To list them all: updraft export --actions FILE.csv"


def _outcome(message: Message) -> str:
    if message.right is None or message.score is None:
        return "How it ended is not known."
    ending = count(message.score, "point")
    if message.comments is not None:
        ending += f" and {count(message.comments, 'comment')}"
    return f"{'Right' if message.right else 'Wrong'}: it ended with {ending}."


def _accuracy(evaluation: Evaluation) -> str:
    calls = evaluation.calls
    return (
        f"{_STAGE_TITLES[evaluation.stage]}: {calls.accuracy:.0%} of {calls.n:,} calls were right. "
        f"Always giving the same answer would score {calls.majority_accuracy:.0%}."
    )


def _words(digest: Digest, style: Style) -> Iterator[str]:
    for label, names in (
        ("Rising", digest.rising),
        ("Fading", digest.fading),
        ("Words that go with doing well", digest.raising),
        ("Words that go with doing poorly", digest.lowering),
    ):
        if names:
            yield f"{label}: {', '.join(_quote(name, style) for name in names)}"


def _comparison(digest: Digest) -> Iterator[str]:
    comparison = digest.comparison
    for label, group in (("Given flair or a reply", comparison.shown), ("Left alone", comparison.unshown)):
        if group.posts:
            posts = count(group.posts, "post")
            yield f"{label}, since the start: {group.popular:.0%} of {posts} reached the top quarter."
    if comparison.shown.posts or comparison.unshown.posts:
        yield comparison.verdict
