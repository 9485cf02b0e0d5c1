"""Replay: the daemon's whole loop of forecasting, settling and retraining, run on history."""

from collections.abc import Iterable, Iterator, Sequence

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.items import Forecast, Record
from pipeline.models.training import train
from pipeline.playback import Playback


def replay(engine: Engine, records: Iterable[Record]) -> Iterator[tuple[int, list[Forecast]]]:
    """Play records, oldest first. For each step, yields how many it took and the forecasts made."""
    playback = Playback(engine)
    for now, step in playback.steps(records):
        playback.reveal(now)
        if now % DAY == 0:
            engine.expire(now)
            for job in engine.trainings_due(now):
                train(engine.ledger.data_dir, job, engine.settings)
        yield len(step), playback.forecast(now, step)
    engine.checkpoint()


def backfill(engine: Engine, records: Sequence[Record], now: float) -> None:
    """Learn from the settled items that a new community's listings still show."""
    settled = [record for record in records if record.item.created + engine.settings.settle_after_s <= now]
    playback = Playback(engine, readings=False)
    with engine.transaction():
        for start, step in playback.steps(sorted(settled, key=lambda record: record.item.created)):
            playback.reveal(start)
            playback.forecast(start, step)
    engine.checkpoint()
