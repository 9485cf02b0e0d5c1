"""Tells the operator once when a fault begins, and once when it clears."""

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

_DEBOUNCE_S = 2 * MINUTE  # A change that does not last this long is not reported.
_RETRY_S = 10 * MINUTE
_MOST_LINES = 15


class Notices:
    """Which faults have been reported is kept in the ledger, so a restart repeats no notice."""

    def __init__(self, context: Context, urls: Sequence[str]) -> None:
        self._context = context
        self._urls = urls
        self._reported = faults.reported(context.ledger)
        self._changed_at: dict[str, float] = {}  # For each part whose state differs from that reported.
        self._retry_at = 0.0

    async def send_due(self) -> None:
        """Send one notice about the faults that began or cleared a while ago, if there are any."""
        now = self._context.clock.now()
        if not self._urls or now < self._retry_at:
            return
        changed = self._reported ^ self._context.health.faults.keys()
        self._changed_at = {part: self._changed_at.get(part, now) for part in changed}
        lasting = {part for part, at in self._changed_at.items() if now - at >= _DEBOUNCE_S}
        if not lasting:
            return
        # An outage breaks many parts within moments. Waiting a little for the rest makes that one notice.
        if lasting != changed and now - min(self._changed_at.values()) < 2 * _DEBOUNCE_S:
            return
        if not await self._send(lasting):
            self._retry_at = now + _RETRY_S

    async def send_now(self, part: str) -> None:
        """Report a fault without the usual wait, unless it has been reported already."""
        if self._urls and part not in self._reported:
            await self._send({part})

    async def _send(self, parts: set[str]) -> bool:
        """Return whether any address took the notice."""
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
        self._reported ^= parts
        for part in parts:
            self._changed_at.pop(part, None)
        with suppress(sqlite3.Error):  # The notice may be about a full disk.
            faults.set_reported(self._context.ledger, self._reported)
        return True
