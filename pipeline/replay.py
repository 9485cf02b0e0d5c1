"""Replay: the daemon's whole loop of forecasting, settling and retraining, run on history.

It starts from a blank ledger of its own, so that it is deterministic and nothing later can leak in.
Only when it has finished does the result join the operator's ledger.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

import msgspec
from joblib import Parallel, delayed
from msgspec import Struct

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.evaluation import Evaluation, evaluate
from pipeline.items import STAGES, Forecast, Record
from pipeline.ledger import Ledger, communities, items
from pipeline.ledger.connection import FILE_NAME
from pipeline.ledger.tally import Tally, tally
from pipeline.models.training import train
from pipeline.playback import Playback
from pipeline.settings import ForecastSettings

if TYPE_CHECKING:
    from pipeline.files import History

_FORECASTS = "forecasts.jsonl"
_CACHE_KIB = 150_000


class Replayed(Struct, frozen=True):
    community: str
    tally: Tally
    evaluations: list[Evaluation]
    kept: bool = True  # False where the data directory already follows the community live.


def play(engine: Engine, records: Iterable[Record]) -> Iterator[tuple[int, list[Forecast]]]:
    """Play records, oldest first. For each step, yields how many it took and the forecasts made."""
    playback = Playback(engine)
    for now, step in playback.steps(records):
        playback.reveal(now)
        if now % DAY == 0:
            engine.expire(now)
            for job in engine.trainings_due(now):
                train(engine.ledger, job, engine.settings)
        yield len(step), playback.forecast(now, step)
    engine.checkpoint()


def replay(
    history: "History",
    data_dir: Path,
    settings: ForecastSettings,
    *,
    forecasts: BinaryIO | None = None,
    jobs: int = 1,
    progress: Callable[[int], object] = int,
) -> list[Replayed]:
    """Play a history and keep the result. With several jobs, each community is played alone."""
    with Ledger(data_dir) as ledger, TemporaryDirectory(prefix="replay-", dir=data_dir) as scratch:
        alone = sorted(history.communities) if jobs > 1 and len(history.communities) > 1 else []
        folders = [Path(scratch, str(number)) for number in range(len(alone) or 1)]
        key = ledger.hash_key
        results: Iterable[list[Replayed]]
        if alone:
            results = Parallel(jobs, return_as="generator")(
                delayed(_replay_in)(folder, key, settings, history, name)
                for folder, name in zip(folders, alone, strict=True)
            )
        else:
            results = [_replay_in(folders[0], key, settings, history, None, progress)]
        report = []
        for folder, replayed in zip(folders, results, strict=True):
            for each in replayed:
                kept = communities.adopt(ledger, folder / FILE_NAME, each.community)
                report.append(msgspec.structs.replace(each, kept=kept))
                progress(each.tally.ingested if alone else 0)
            if forecasts:
                with (folder / _FORECASTS).open("rb") as part:
                    shutil.copyfileobj(part, forecasts)
        return report


def _replay_in(
    folder: Path,
    hash_key: bytes,
    settings: ForecastSettings,
    history: "History",
    community: str | None,
    progress: Callable[[int], object] = int,
) -> list[Replayed]:
    encoder = msgspec.json.Encoder()
    with Ledger(folder) as ledger, (folder / _FORECASTS).open("wb") as lines:
        # If this ledger is lost the replay is simply run again, so it need not survive a crash.
        for pragma in ("journal_mode", "synchronous", "secure_delete", "foreign_keys"):
            ledger.run(f"PRAGMA {pragma} = OFF")
        ledger.run(f"PRAGMA cache_size = -{_CACHE_KIB}")
        ledger.run("BEGIN")
        ledger.run("UPDATE meta SET value = ? WHERE key = 'hash_key'", [hash_key])
        for taken, made in play(Engine(ledger, settings), history.of(community) if community else history):
            lines.write(encoder.encode_lines(made))
            progress(taken)
        communities.mark_replayed(ledger)
        ledger.run("COMMIT")
        return [
            Replayed(
                name,
                tally(ledger, name),
                list(filter(None, (evaluate(ledger, name, stage) for stage in STAGES))),
            )
            for name in items.communities(ledger)
        ]


def backfill(engine: Engine, records: Sequence[Record], now: float) -> None:
    """Learn from the settled items that a new community's listings still show."""
    settled = [record for record in records if record.item.created + engine.settings.settle_after_s <= now]
    playback = Playback(engine, readings=False)
    with engine.transaction():
        for start, step in playback.steps(sorted(settled, key=lambda record: record.item.created)):
            playback.reveal(start)
            playback.forecast(start, step)
    engine.checkpoint()
