"""Tells the operator once when something breaks, and once when it clears."""

import socket
import sqlite3
from collections.abc import Sequence
from contextlib import suppress

import structlog

from bot import webhooks
from bot.daemon.context import Context
from pipeline.clock import MINUTE
from pipeline.ledger import faults

log = structlog.get_logger()

STEADY_S = 2 * MINUTE  # A change that does not last this long is no news.
_LOOK_S = 30
_AGAIN_S = 10 * MINUTE
_MOST_LINES = 15


class Notices:
    """What has been told is kept in the ledger, so a restart repeats nothing."""

    def __init__(self, context: Context, urls: Sequence[str]) -> None:
        self._context, self._urls = context, urls
        self._told = faults.told(context.ledger)
        self._changed_at: dict[str, float] = {}

    async def run(self) -> None:
        clock, health = self._context.clock, self._context.health
        while self._urls:
            now, changed = clock.now(), self._told ^ health.faults.keys()
            self._changed_at = {part: self._changed_at.get(part, now) for part in changed}
            steady = {part for part, at in self._changed_at.items() if now - at >= STEADY_S}
            # An outage breaks many parts within moments, which makes one notice if they are waited for.
            ripe = steady and (steady == changed or now - min(self._changed_at.values()) >= 2 * STEADY_S)
            failed = ripe and not await self._tell(steady)
            await clock.sleep(_AGAIN_S if failed else _LOOK_S)

    async def tell_now(self, part: str) -> None:
        if self._urls and part not in self._told:
            await self._tell({part})

    async def _tell(self, parts: set[str]) -> bool:
        current = self._context.health.faults
        broken = [f"Broken: {part}: {current[part].why}" for part in sorted(parts) if part in current]
        lines = [*broken, *(f"Cleared: {part}" for part in sorted(parts) if part not in current)]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"And {len(lines) - _MOST_LINES} more. See `updraft status`."]
        title = f"Updraft on {socket.gethostname()} {'needs attention' if broken else 'has recovered'}"
        if not any([await webhooks.send(url, title, "\n".join(lines)) for url in self._urls]):
            log.warning("notice.failed", parts=sorted(parts))
            return False
        log.info("notice.sent", parts=sorted(parts))
        self._told ^= parts
        for part in parts:
            self._changed_at.pop(part, None)
        with suppress(sqlite3.Error):  # The news may be that the disk is full.
            faults.set_told(self._context.ledger, self._told)
        return True
