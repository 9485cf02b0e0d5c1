"""Helpers that play generated history through a real engine."""

import shutil

import pytest

from pipeline.engine import Engine
from pipeline.generated import generate
from pipeline.ledger import Ledger
from pipeline.replay import play
from pipeline.settings import ForecastSettings

SETTINGS = ForecastSettings(encoder="")


def played(data_dir, records, settings=SETTINGS):
    """The forecasts of a replay into `data_dir`."""
    with Ledger(data_dir) as ledger:
        return [forecast for _, made in play(Engine(ledger, settings), records) for forecast in made]


def month():
    return generate(days=24, posts_per_day=30, comments_per_post=2, readings=True)


@pytest.fixture(scope="session")
def month_played(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("month")
    return data_dir, played(data_dir, month())


@pytest.fixture
def seasoned(month_played, tmp_path):
    """An engine on its own copy of a ledger with a champion for every stage."""
    shutil.copytree(month_played[0], tmp_path / "seasoned")
    with Ledger(tmp_path / "seasoned") as ledger:
        yield Engine(ledger, SETTINGS)
