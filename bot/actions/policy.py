"""From forecasts to intents. An action that a forecast calls for is recorded even when it is withheld."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from bot.actions.alerts import AlertPolicy
from bot.actions.public_output import PublicPolicy
from bot.config.overrides import effective_settings
from bot.config.root import Config
from pipeline.engine import Engine
from pipeline.items import Forecast, Item, ThreadForecast
from pipeline.ledger import backups, pauses


class Forecasts(NamedTuple):
    """One community's new forecasts."""

    pairs: list[tuple[Item, Forecast]]
    threads: list[ThreadForecast]


def decide(
    engine: Engine,
    config: Config,
    made: Sequence[tuple[Item, Forecast]],
    now: float,
    new_items: Sequence[Item] = (),
) -> list[int]:
    """Record what the forecasts and the newly arrived items call for. Return the new intents' ids."""
    ledger, intents = engine.ledger, []
    threads = engine.thread_forecasts(new_items)
    if threads:  # What was under way before a restore may have been alerted on, in a ledger that is lost.
        restored_at = backups.restored_at(ledger) or 0
        threads = [thread for thread in threads if thread.comments_since > restored_at]
    for community, new in by_community(made, threads).items():
        if community in config.followed:
            settings = effective_settings(config, ledger, community)
            in_force = pauses.in_force(ledger, community, now)
            intents += PublicPolicy(engine, community, settings, now, in_force).decide(new.pairs)
            intents += AlertPolicy(engine, community, settings, now, in_force).decide(new.pairs, new.threads)
    return intents


def by_community(
    pairs: Sequence[tuple[Item, Forecast]], threads: Sequence[ThreadForecast]
) -> dict[str, Forecasts]:
    grouped: dict[str, Forecasts] = defaultdict(lambda: Forecasts([], []))
    for pair in pairs:
        grouped[pair[0].community].pairs.append(pair)
    for thread in threads:
        grouped[thread.community].threads.append(thread)
    return grouped
