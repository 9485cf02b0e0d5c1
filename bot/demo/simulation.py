"""The daemon, asyncpraw and a sandbox, wired to one simulated clock."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from pydantic import SecretStr

from bot.config.reddit import RedditSettings
from bot.config.root import Config
from bot.config.secrets import Secrets
from bot.daemon.app import Daemon, running
from bot.forums.reddit.client import Reddit
from bot.forums.reddit.sandbox import Sandbox
from bot.simulated_clock import SimulatedClock
from pipeline.clock import Clock
from pipeline.queue import Queue

_CHECK_EVERY_S = 0.001
_BLOCKED_CHECKS = 20
_QUOTA_STEP_S = 10


@dataclass(frozen=True)
class Simulation:
    daemon: Daemon
    reddit: Reddit
    clock: SimulatedClock

    async def advance(self, seconds: float) -> None:
        """Move the clock, and wait until the daemon has done all that fell due, training apart."""
        self.clock.advance(seconds)
        blocked = 0
        while not await self.daemon.catch_up():
            await asyncio.sleep(_CHECK_EVERY_S)
            blocked = blocked + 1 if self.reddit.budget.waiting else 0
            if blocked >= _BLOCKED_CHECKS:  # The quota returns only as time passes.
                self.clock.advance(_QUOTA_STEP_S)
                blocked = 0

    async def finish_training(self) -> None:
        while self.daemon.trainer.is_training:  # noqa: ASYNC110 (the daemon carries no events for the demo's sake)
            await asyncio.sleep(0.01)


def reddit_for(sandbox: Sandbox, clock: Clock | None = None) -> Reddit:
    """Return a client of the sandbox, on the sandbox's clock unless another is given."""
    # Built without reading the environment, so that no real credential can slip in.
    secrets = Secrets.model_construct(
        client_id=sandbox.client_id,
        client_secret=SecretStr(sandbox.client_secret),
        username=sandbox.username,
        password=SecretStr(sandbox.password),
    )
    return Reddit(RedditSettings(sandbox_url=sandbox.url), secrets, clock or sandbox.clock)


@asynccontextmanager
async def simulate(
    config: Config,
    sandbox: Sandbox,
    queue: Queue,
    clock: SimulatedClock,
    *,
    alert_urls: Mapping[str, list[str]] | None = None,
) -> AsyncIterator[Simulation]:
    async with (
        reddit_for(sandbox, clock) as reddit,
        running(
            config, dict.fromkeys(config.followed, reddit), queue, clock, alert_urls=alert_urls
        ) as daemon,
    ):
        simulation = Simulation(daemon, reddit, clock)
        await simulation.advance(0)
        yield simulation
