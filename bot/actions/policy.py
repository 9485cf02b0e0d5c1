"""From forecasts to intents. An action that a forecast calls for is recorded even when it is withheld."""

import hashlib
from collections.abc import Mapping, Sequence

from bot.actions.channel import Channel
from bot.config import Subreddit
from pipeline.engine import Engine
from pipeline.items import Forecast, Item
from pipeline.ledger import actions, items

SWITCHED_OFF = "switched off"
STALE = "stale"
UNSHOWN = "unshown for comparison"


def is_unshown(name: str) -> bool:
    """True for a random tenth of items: the same tenth on every channel, and after every restart."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) % 10 == 0


def is_stale(channel: Channel, item: Item, now: float) -> bool:
    return now - item.created > channel.stale_after.total_seconds()


def decide(
    engine: Engine, subreddits: Mapping[str, Subreddit], forecasts: Sequence[Forecast], now: float
) -> list[int]:
    """Record what each forecast calls for, and return the ids of the new intents."""
    ledger = engine.ledger
    found = items.find(ledger, (forecast.name for forecast in forecasts))
    channels = {name: subreddit.channels for name, subreddit in subreddits.items()}
    intents = []
    for forecast in forecasts:
        item = found[forecast.name]
        for name, channel in channels.get(item.community, {}).items():
            if cause := channel.cause(forecast):
                objection, text = _objection(channel, item, now), channel.draft(item, forecast)
                intent = actions.Intent(
                    community=item.community,
                    name=item.name,
                    channel=name,
                    signal="popular",
                    cause=cause,
                    text=text,
                )
                intents += actions.decide(ledger, intent, objection, now)
    return intents


def _objection(channel: Channel, item: Item, now: float) -> str | None:
    """In this order, "switched off" marks just what would have been done."""
    if is_stale(channel, item, now):
        return STALE
    if objection := channel.objection(item):
        return objection
    if channel.public and is_unshown(item.name):
        return UNSHOWN
    return None if channel.enabled else SWITCHED_OFF
