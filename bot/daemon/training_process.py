"""What runs in the trainer's process. Light to import, so that it is prepared before the libraries load."""

import os
import signal
import threading
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from bot.logs import configure_logging
from pipeline.ledger import Ledger
from pipeline.settings import ForecastSettings

if TYPE_CHECKING:
    from bot.config.community import CommunitySettings
    from pipeline.items import Record
    from pipeline.ledger.registry import ModelCard, TrainingJob


def prepare(stop_pipe: Connection) -> None:
    """Set the process up to end at once when the daemon closes its end of the pipe, or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and is the daemon's job.
    os.nice(10)  # Forecasts come first.
    configure_logging("warning")
    threading.Thread(target=_exit_when_closed, args=[stop_pipe], daemon=True).start()


def _exit_when_closed(stop_pipe: Connection) -> None:
    stop_pipe.poll(timeout=None)
    os._exit(1)


def load_libraries() -> None:
    for module in ("pipeline.models.training", "sklearn.neural_network"):
        import_module(module)


def train(data_dir: Path, job: "TrainingJob", settings: ForecastSettings) -> "ModelCard":
    from pipeline.models import training

    with Ledger(data_dir, create=False) as ledger:
        return training.train(ledger, job, settings)


def play_history(
    data_dir: Path,
    records: list["Record"],
    settings: ForecastSettings,
    community_settings: "CommunitySettings",
    now: float,
) -> None:
    """Play the records, and record the alerts, flair and replies that the settings would have produced."""
    from bot.actions.dry_run import DryRun
    from pipeline.engine import Engine
    from pipeline.replay import play_settled

    with Ledger(data_dir, create=False) as ledger:
        engine = Engine(ledger, settings)
        dry_run = DryRun(engine, {records[0].item.community: community_settings})
        for step in play_settled(engine, records, now):
            dry_run(step)
