"""The title and text of each kind of alert. Both are stored, so neither holds a user's words."""

import math
from datetime import UTC, datetime
from typing import NamedTuple

from bot.actions import busy, templates
from bot.config.community import CommunitySettings
from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.items import Forecast, Item, ThreadForecast
from pipeline.ledger import forecasts, signals
from pipeline.signals.definitions import BREAKOUT, BUSY, OVERLOOKED, TROUBLE, Signal

# For a post that may be about a death or a crisis, where "May take off" would be callous.
_NEUTRAL_TITLE = "A post to look at"
_NEUTRAL_TEXTS = {
    BREAKOUT: "This post may get a lot of attention. Expect about $comments comments.",
    OVERLOOKED: "This post has had almost no response so far.",
    BUSY: "This thread may need attention: $activity.",
}
LOWER_PRECISION = 'To hear more, lower "Right how often" in the settings (precision, in the config).'


class AlertText(NamedTuple):
    title: str
    text: str


def for_item(
    engine: Engine, settings: CommunitySettings, signal: Signal, item: Item, forecast: Forecast, chance: float
) -> AlertText:
    """Word an alert about the votes on a post or comment."""
    title, template = signal.title, settings.alerts[signal.name].text
    if item.kind == "post" and forecast.sensitive:
        title, template = _NEUTRAL_TITLE, _NEUTRAL_TEXTS[signal]
    values = templates.forecast_values(item.community, forecast, chance)
    wanted = templates.placeholders(template)
    if "bar" in wanted:
        values["bar"] = (
            math.floor(signals.breakout_bar(engine.ledger, item.community, item.created // DAY)) + 1
        )
    if "reasons" in wanted:
        # What made an overlooked post promising is in its first forecast.
        explained = forecasts.of_item(engine.ledger, item.name)[0] if signal is OVERLOOKED else forecast
        values["reasons"] = templates.reasons_clause(engine, explained, signal.outcome)
    return AlertText(title, templates.fill(template, values))


def for_troubled_thread(settings: CommunitySettings, community: str, comments: int) -> AlertText:
    values = templates.community_values(community) | {"count": comments}
    return AlertText(f"{TROUBLE.title} in a thread", templates.fill(settings.trouble.thread_text, values))


def for_busy_thread(engine: Engine, settings: CommunitySettings, thread: ThreadForecast) -> AlertText:
    is_sensitive = any(made.sensitive for made in forecasts.of_item(engine.ledger, thread.name))
    template = _NEUTRAL_TEXTS[BUSY] if is_sensitive else settings.busy.text
    values = templates.chance_values(thread.community, thread.p_busy) | {
        "activity": busy.activity(thread, engine.settings.retention_days),
        "comments": thread.comments_so_far + thread.more_expected,
    }
    title = BUSY.title
    if thread.revived:  # Modmail is found again by its subject, so each revival needs its own.
        title += f", again from {datetime.fromtimestamp(thread.comments_since, UTC):%d %b}"
    return AlertText(title, templates.fill(template, values))
