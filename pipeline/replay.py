"""Replay: the daemon's whole loop of forecasting, settling and retraining, run on history.

It starts from a blank ledger of its own, so that it is deterministic and nothing later can leak in.
Only when it has finished does the result join the operator's ledger.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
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
    kept: bool  # False where the data directory already follows the community live.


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
    with Ledger(data_dir) as ledger:
        play_in = partial(_replay_in, ledger.hash_key, settings, history)
    alone = sorted(history.communities) if jobs > 1 and len(history.communities) > 1 else []
    with TemporaryDirectory(prefix="replay-", dir=data_dir) as scratch:
        folders = (
            Parallel(jobs, return_as="generator")(
                delayed(play_in)(Path(scratch, str(number)), name) for number, name in enumerate(alone)
            )
            if alone
            else [play_in(Path(scratch), None, progress)]
        )
        report = []
        for folder in folders:
            for replayed in _hand_over(folder, data_dir):
                report.append(replayed)
                progress(replayed.tally.ingested if alone else 0)
            if forecasts:
                with (folder / _FORECASTS).open("rb") as part:
                    shutil.copyfileobj(part, forecasts)
        return report


def _replay_in(
    hash_key: bytes,
    settings: ForecastSettings,
    history: "History",
    folder: Path,
    community: str | None,
    progress: Callable[[int], object] = int,
) -> Path:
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
    return folder


def _hand_over(folder: Path, data_dir: Path) -> list[Replayed]:
    """Judge a finished replay, while SQLite copies it on another core."""

    def adopt() -> list[str]:
        with Ledger(data_dir) as ledger:
            return communities.adopt(ledger, folder / FILE_NAME, names)

    with Ledger(folder) as played, ThreadPoolExecutor(1) as copier:
        names = items.communities(played)
        kept = copier.submit(adopt)
        judged = {
            name: list(filter(None, (evaluate(played, name, stage) for stage in STAGES))) for name in names
        }
        return [Replayed(name, tally(played, name), judged[name], name in kept.result()) for name in names]


def backfill(engine: Engine, records: Sequence[Record], now: float) -> None:
    """Learn from the settled items that a new community's listings still show."""
    settled = [record for record in records if record.item.created + engine.settings.settle_after_s <= now]
    playback = Playback(engine, readings=False)
    with engine.transaction():
        for start, step in playback.steps(sorted(settled, key=lambda record: record.item.created)):
            playback.reveal(start)
            playback.forecast(start, step)
    engine.checkpoint()
