"""Fixtures: the real daemon on a simulated clock, following r/sandbox and r/other in the sandbox."""

import asyncio
import shutil
from contextlib import asynccontextmanager

import pytest

from bot.config.root import Config
from bot.daemon.app import running
from bot.demo.simulation import reddit_for, simulate
from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.generated import START, generate
from pipeline.ledger import Ledger
from pipeline.models.training import train
from pipeline.queue import connect
from pipeline.replay import learn_settled
from pipeline.settings import ForecastSettings
from pipeline.signals.comparison import is_unshown

NO_ENCODER = ForecastSettings(encoder="")  # It is slow to load. Only its own tests use it.
CONSENT = {"public_without_encoder": True}
ALWAYS = {"enabled": True, "threshold": 0}


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():  # noqa: ASYNC110 (any condition at all, so there is no event to wait for)
            await asyncio.sleep(0.002)


async def run_due_jobs(daemon):
    """For a daemon that cannot catch up: run the periodic jobs that are due, and wait for them."""
    daemon.scheduler.start_due()
    await until(lambda: daemon.scheduler.is_idle)


def shown_post(sandbox, subreddit="sandbox", **details):
    """Submit a post that is not among the tenth kept unshown."""
    while is_unshown(name := sandbox.people.post(subreddit, **details)):
        sandbox.people.delete(name)
    return name


@pytest.fixture(scope="session")
def trained_dir(tmp_path_factory):
    """A data directory, as of START, whose r/sandbox has a model for posts and no training due."""
    data_dir, settings = tmp_path_factory.mktemp("trained"), NO_ENCODER
    with Ledger(data_dir) as ledger:
        engine = Engine(ledger, settings)
        records = generate(days=10, posts_per_day=100, comments_per_post=0, start=START - 11 * DAY)
        learn_settled(engine, records, START)
        assert [train(engine.ledger, job, settings).status for job in engine.trainings_due(START)] == [
            "champion"
        ]
    return data_dir


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def trained(trained_dir, data_dir):
    shutil.copytree(trained_dir, data_dir)


@pytest.fixture
def ledger(data_dir, request):
    if "trained" in request.fixturenames:
        request.getfixturevalue("trained")
    with Ledger(data_dir) as ledger:
        yield ledger


@pytest.fixture
async def reddit(sandbox):
    async with reddit_for(sandbox) as reddit:
        yield reddit


@pytest.fixture
def daemon(sandbox, clock, data_dir):
    """`async with daemon(flair=...) as simulation`. The keywords are each subreddit's settings."""

    @asynccontextmanager
    async def start(
        *, redis_url="", names=("sandbox", "other"), folder=data_dir, forecast=NO_ENCODER, **settings
    ):
        config = Config(
            data_dir=folder, forecast=forecast, subreddits=dict.fromkeys(names, CONSENT | settings)
        )
        async with connect(redis_url) as queue, simulate(config, sandbox, queue, clock) as simulation:
            yield simulation

    return start


@pytest.fixture
def halted(sandbox, clock, data_dir):
    """As `daemon`, but gives the daemon itself, without waiting for it to get to work."""

    @asynccontextmanager
    async def start(*, redis_url="", **forecast):
        config = Config(data_dir=data_dir, subreddits={"sandbox": {}}, forecast={"encoder": ""} | forecast)
        async with (
            connect(redis_url) as queue,
            reddit_for(sandbox) as reddit,
            running(config, {"sandbox": reddit}, queue, clock) as daemon,
        ):
            yield daemon

    return start
