"""/healthz and /metrics. Both read the ledger alone, so they also answer for a daemon that has died."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from aiohttp import web

from bot.daemon.health import health_report
from pipeline.clock import Clock
from pipeline.ledger import Ledger

T = TypeVar("T")


def routes(data_dir: Path, clock: Clock) -> list[web.RouteDef]:
    def read(query: Callable[[Ledger, float], T]) -> T:
        with Ledger(data_dir, create=False) as ledger:
            return query(ledger, clock.now())

    async def healthz(_: web.Request) -> web.Response:
        """Open to anyone, so it names no community and quotes no error."""
        found = await asyncio.to_thread(read, health_report)
        status = 200 if found.state in {"ok", "degraded"} else 503
        return web.json_response({"state": found.state, "why": found.why}, status=status)

    async def metrics(_: web.Request) -> web.Response:
        from bot.daemon.metrics import CONTENT_TYPE, exposition  # Only those who scrape pay for the import.

        page = await asyncio.to_thread(read, exposition)
        return web.Response(body=page, headers={"Content-Type": CONTENT_TYPE})

    return [web.get("/healthz", healthz), web.get("/metrics", metrics)]
