"""From forecasts to intents. An action that a forecast calls for is recorded even when it is withheld."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from bot.actions.alerts import Alerter
from bot.actions.public import Publisher
from bot.config import Subreddit
from pipeline.engine import Engine
from pipeline.items import Forecast
from pipeline.ledger import items, pauses


def decide(
    engine: Engine, subreddits: Mapping[str, Subreddit], forecasts: Sequence[Forecast], now: float
) -> list[int]:
    """Record what each forecast calls for, and return the ids of the new intents."""
    found = items.find(engine.ledger, (forecast.name for forecast in forecasts))
    paused, by_community, intents = pauses.current(engine.ledger), defaultdict(list), []
    for forecast in forecasts:
        by_community[found[forecast.name].community].append((found[forecast.name], forecast))
    for community, pairs in by_community.items():
        if subreddit := subreddits.get(community):
            intents += Publisher(engine, subreddit, now, community in paused).decide(pairs)
            intents += Alerter(engine, community, subreddit, now, community in paused).decide(pairs)
    return intents
