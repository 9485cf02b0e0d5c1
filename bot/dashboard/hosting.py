"""Serving the dashboard in the daemon's process. The daemon keeps working if the port is taken."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

import structlog
import typer

from bot.daemon.context import Context
from bot.dashboard.access import token_problem
from bot.dashboard.server import CannotListenError, Server, serving

log = structlog.get_logger()

_DEMO_PORT = 8471  # Not the daemon's, so that a demo never keeps it from its own.
_RETRY_S = 10


async def serve_for_ever(context: Context, token: str) -> None:
    settings = context.config.dashboard
    if problem := token_problem(settings.interface, token, settings.public_url):
        log.warning("dashboard.locked", why=problem)
    async with _serving(context, settings.interface, token) as server:
        while True:
            try:
                log.info("dashboard.listening", address=await server.listen(settings.port))
            except CannotListenError as error:
                context.health.fail("dashboard", f"{error} Change [dashboard] in the config.")
                await asyncio.sleep(_RETRY_S)
            else:
                context.health.recover("dashboard")
                await asyncio.Future()


@asynccontextmanager
async def serving_demo(context: Context) -> AsyncIterator[None]:
    """Prints the address. A demo reads no secrets, so it stays on loopback."""
    async with _serving(context, "127.0.0.1", "") as server:
        try:
            address = await server.listen(_DEMO_PORT)
        except CannotListenError:
            address = await server.listen(0)
        typer.echo(f"Dashboard: {address}", err=True)
        yield


def _serving(context: Context, interface: str, token: str) -> AbstractAsyncContextManager[Server]:
    return serving(context.config, context.engine, interface, token=token, daemon=context)
