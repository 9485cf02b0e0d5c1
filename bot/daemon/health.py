"""Which parts are broken. Each is logged once when it breaks and once when it recovers."""

import sqlite3
from contextlib import suppress

import structlog

from bot.logs import redacted
from pipeline.clock import Clock
from pipeline.ledger import Ledger, faults
from pipeline.ledger.faults import Fault

log = structlog.get_logger()


class Health:
    """Starts clean. An earlier run's faults that still hold will show again."""

    def __init__(self, ledger: Ledger, clock: Clock) -> None:
        self._ledger, self._clock = ledger, clock
        self.faults: dict[str, Fault] = {}
        self._unsaved = True
        self.save()

    def fail(self, part: str, why: str) -> None:
        known, why = self.faults.get(part), redacted(why)  # It goes on to pages and notices.
        if known is None:
            log.warning("fault.began", part=part, why=why)
        if known is None or known.why != why:
            self.faults[part] = Fault(part, why, known.since if known else self._clock.now())
            self._unsaved = True
            self.save()

    def recover(self, part: str) -> None:
        if self.faults.pop(part, None):
            log.info("fault.cleared", part=part)
            self._unsaved = True
            self.save()

    def save(self) -> None:
        if self._unsaved:
            with suppress(sqlite3.Error):  # The ledger may be the very part that is broken.
                faults.replace(self._ledger, self.faults.values())
                self._unsaved = False
