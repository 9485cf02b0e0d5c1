"""What runs in the trainer's process. Light to import, so that it is prepared before the libraries load."""

import multiprocessing
import os
import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from bot.logs import configure_logging
from pipeline.ledger import Ledger
from pipeline.settings import ForecastSettings

if TYPE_CHECKING:
    from pipeline.ledger.registry import ModelCard, TrainingJob


def prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and is the daemon's job.
    os.nice(10)  # Forecasts come first.
    configure_logging("warning")
    threading.Thread(target=_die_with_the_daemon, daemon=True).start()


def _die_with_the_daemon() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def train(data_dir: Path, job: "TrainingJob", settings: ForecastSettings) -> "ModelCard":
    from pipeline.models import training

    with Ledger(data_dir) as ledger:
        return training.train(ledger, job, settings)
