"""From forecasts to intents. An action that a forecast calls for is recorded even when it is withheld."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from bot.actions.alerts import AlertPolicy
from bot.actions.public_output import PublicPolicy
from bot.config.community import CommunitySettings
from pipeline.engine import Engine
from pipeline.items import Forecast, Item
from pipeline.ledger import pauses


def decide(
    engine: Engine,
    followed: Mapping[str, CommunitySettings],
    made: Sequence[tuple[Item, Forecast]],
    now: float,
) -> list[int]:
    """Record what each forecast calls for, and return the ids of the new intents."""
    paused, by_community, intents = pauses.current(engine.ledger), defaultdict(list), []
    for pair in made:
        by_community[pair[0].community].append(pair)
    for community, pairs in by_community.items():
        if community in followed:
            settings = followed[community]
            intents += PublicPolicy(engine, settings, now, community in paused).decide(pairs)
            intents += AlertPolicy(engine, community, settings, now, community in paused).decide(pairs)
    return intents
