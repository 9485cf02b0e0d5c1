"""Fixtures: a simulated clock, an empty sandbox with r/sandbox and r/other, and asyncpraw logged in to it."""

import asyncpraw
import pytest

from bot.forums.reddit.sandbox import Sandbox
from bot.simulated_clock import SimulatedClock
from pipeline.generated import START


def connect(sandbox, **overrides):
    """A plain asyncpraw client that can reach nothing but the sandbox. Use it with `async with`."""
    settings = {
        "client_id": sandbox.client_id,
        "client_secret": sandbox.client_secret,
        "username": sandbox.username,
        "password": sandbox.password,
        "refresh_token": None,
        "user_agent": "test:updraft:0",
        "oauth_url": sandbox.url,
        "reddit_url": sandbox.url,
        "check_for_updates": False,
        # The client paces itself and waits out RATELIMIT in real time. These two stop that.
        "window_size": 10**9,
        "ratelimit_seconds": -1,
    }
    return asyncpraw.Reddit(**settings | overrides)


@pytest.fixture
def clock():
    return SimulatedClock(START)


@pytest.fixture
async def sandbox(clock):
    async with Sandbox([], clock, communities=["sandbox", "other"]) as sandbox:
        yield sandbox


@pytest.fixture
async def praw(sandbox):
    async with connect(sandbox) as reddit:
        yield reddit
