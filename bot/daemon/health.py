"""Which parts are broken. Each is logged once when it breaks and once when it recovers."""

import structlog

from pipeline.clock import Clock
from pipeline.ledger import Ledger, faults

log = structlog.get_logger()


class Health:
    def __init__(self, ledger: Ledger, clock: Clock) -> None:
        self._ledger, self._clock = ledger, clock
        self.faults: dict[str, str] = {}
        faults.clear(ledger)  # An earlier run's. Those that still hold will show again.

    def fail(self, part: str, why: str) -> None:
        if self.faults.get(part) != why:
            self.faults[part] = why
            faults.record(self._ledger, part, why, self._clock.now())
            log.warning("fault.began", part=part, why=why)

    def recover(self, part: str) -> None:
        if self.faults.pop(part, None) is not None:
            faults.clear(self._ledger, part)
            log.info("fault.cleared", part=part)
