"""Fixtures: the daemon in a process of its own, with a real Redis, on a fast clock."""

import asyncio
import sys

import aiohttp
import pytest
from aiohttp import web

from pipeline.generated import START
from tests.support.rig import rigged


@pytest.fixture
async def rig(tmp_path, redis_server):
    async with rigged(tmp_path, redis_server.url, ["sandbox", "other"], start=START, speed=60) as rig:
        yield rig


@pytest.fixture
async def pager():
    """An address for Apprise, and the bodies of the notices that reach it."""
    bodies = []

    async def receive(request):
        bodies.append((await request.json())["message"])
        return web.Response()

    app = web.Application()
    app.router.add_post("/{token}", receive)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield f"json://127.0.0.1:{runner.addresses[0][1]}/pager-token", bodies
    await runner.cleanup()


async def fetch(daemon, path, **headers):
    await daemon.until(lambda: daemon.events("dashboard.listening"))
    address = daemon.events("dashboard.listening")[-1]["address"]
    async with aiohttp.ClientSession() as session, session.get(address + path, headers=headers) as response:
        return response.status, await response.text()


async def updraft(daemon, *arguments):
    """Run a command beside the daemon. Returns its exit code and all that it printed."""
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    command = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "bot", *arguments, cwd=daemon.folder, env=daemon.environment, **pipes
    )
    output, _ = await command.communicate()
    return command.returncode, output.decode()
