"""The texts with which the bot answers moderators' commands. None holds a user's words."""

from collections.abc import Iterable, Sequence

from bot.actions import pausing
from bot.actions.channels.private import WIKI_PAGE
from bot.actions.sign_in import LINK_LIFETIME_S
from bot.config.community import CommunitySettings
from bot.forums import naming
from pipeline.clock import DAY, MINUTE
from pipeline.engine import Engine
from pipeline.formatting import count, span
from pipeline.items import Item
from pipeline.ledger import Ledger, actions, thresholds
from pipeline.signals.definitions import SIGNALS

NOT_FOUND = "I cannot find that in a community that you moderate and that takes my commands."
LOOKUP_FAILED = "The forum did not give me that post or comment. Check the link, or try again later."
FORECAST_FAILED = "Something went wrong with that forecast. Whoever runs me can find it in the log."
NO_DASHBOARD = "The dashboard has no public address. Whoever runs me can set one."
SIGN_IN = (
    f"This link opens the dashboard for your communities. It works once, within "
    f"{LINK_LIFETIME_S // MINUTE} minutes. Do not pass it on."
)


def help_text(community: str) -> str:
    label = naming.community_label(community)
    return (
        "Send me one of these:\n\n"
        "- A link to a post or comment, for its forecast. You can also mention me in a reply to it.\n"
        '- "status", for what is turned on or paused.\n'
        '- "dashboard", for a link that signs you in.\n'
        f'- "pause {label}", to silence me there. Or less: "pause flair {label} for 2 hours".\n'
        f'- "resume {label}", to undo a pause.'
    )


def name_a_community(verb: str, communities: Iterable[str]) -> str:
    labels = ", ".join(map(naming.community_label, communities))
    return (
        f'Nothing changed. After "{verb}", name one of these: {labels}. '
        f"To {verb} only a part, add one of: {', '.join(pausing.SCOPES)}."
    )


def pause_changed(
    ledger: Ledger, verb: str, scopes: Iterable[str], community: str, settings: CommunitySettings, now: float
) -> str:
    """Return the answer to `pause` or `resume` of some scopes, or none. It states all that is now paused."""
    label, paused = naming.community_label(community), _paused(ledger, community, settings, now)
    if verb == "pause":
        undo = " ".join(["resume", *scopes, label])
        return f'Paused in {label}: {paused}. I keep learning. Send "{undo}" to undo it.'
    return f"Still paused in {label}: {paused}." if paused else f"Resumed in {label}."


def status(ledger: Ledger, community: str, settings: CommunitySettings, now: float) -> str:
    lines = [f"Paused: {_paused(ledger, community, settings, now) or 'nothing'}."]
    in_force = thresholds.current(ledger, community)
    for name, alerts in settings.alerts.items():
        state = "off"
        if alerts.send_to:
            state = f"to {_listed(alerts.send_to)}; {in_force.get(name, 'learning')}"
        lines.append(f"{SIGNALS[name].title}: {state}.")
    for name, channel in settings.channels.items():
        lines.append(f"{name.capitalize()}: {'on' if channel.enabled else 'off'}.")
    digest = f"to {_listed(settings.digest.send_to)}" if settings.digest.send_to else "off"
    if "wiki" in settings.digest.send_to:
        digest += f" ({naming.wiki_link(community, WIKI_PAGE)})"
    lines.append(f"Digest: {digest}.")
    recent = actions.count_since(ledger, community, now - DAY)
    lines.append(f"In the last 24 hours: {recent['done']} sent, {recent['failed']} failed.")
    return f"**{naming.community_label(community)}**\n\n" + "\n".join(f"- {line}" for line in lines)


def forecast(engine: Engine, item: Item) -> str:
    explanation = engine.explain(item)
    if explanation is None:
        return "There is no forecast for that: I had not yet learned enough here when it was posted."
    made = explanation.forecast
    moment = f"after {span(made.age_s)}" if made.age_s else "at posting"
    if made.p_buried is None:
        last = f"Expect about {count(made.comments or 0, 'comment')} in all."
    else:
        last = f"Chance of being buried: {made.p_buried:.0%}."
    paragraphs = [
        f"Forecast {moment}: {made.p_popular:.0%} likely to reach the top quarter, "
        f"and {made.p_breakout:.0%} the top 5%. "
        f"About {count(made.score, 'point')} (likely {made.score_low:,} to {made.score_high:,}). {last}"
    ]
    for heading, sign in (("For", 1), ("Against", -1)):
        reasons = [reason.text for reason in explanation.reasons if sign * reason.effect > 0]
        if reasons:
            paragraphs.append(f"{heading}: {'; '.join(reasons)}.")
    return "\n\n".join(paragraphs)


def _paused(ledger: Ledger, community: str, settings: CommunitySettings, now: float) -> str:
    return "; ".join(pausing.in_words(ledger, community, now, settings.time_zone))


def _listed(channels: Sequence[str]) -> str:
    return " and ".join(pausing.SCOPES[channel] for channel in channels)
