"""Which parts are broken. Each is logged once when it breaks and once when it recovers."""

import shutil
import sqlite3
from contextlib import suppress
from typing import Literal

import msgspec
import structlog
from msgspec import Struct

from bot.logs import redacted
from pipeline.clock import MINUTE, Clock
from pipeline.items import Kind
from pipeline.ledger import Ledger, faults, intake
from pipeline.ledger.faults import Fault
from pipeline.ledger.intake import Gap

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


BEAT_S = 10
_SILENT_S = 2 * MINUTE
_BLIND_S = 15 * MINUTE  # The quietest listing is read every five minutes, and the quota returns in ten.
_LOW_DISK_BYTES = 100 * 2**20
_HALTING = {"daemon", "lease", "ledger", "queue", "redis", "sign-in"}  # Their faults stop every item.

State = Literal["ok", "degraded", "broken", "stopped"]


class Listing(Struct, frozen=True):
    community: str
    kind: Kind
    polled_at: float | None  # When it was last read, whether or not anything was new.
    items_per_s: float
    sampled: bool


class Heartbeat(Struct, frozen=True, kw_only=True):
    """What only the running daemon knows."""

    at: float
    started_at: float
    stopped: bool = False
    quota: float  # Requests in each of the forum's windows.
    quota_left: float
    depths: dict[str, int] = {}  # Of each stream and due set. Empty while Redis is away.
    listings: list[Listing] = []

    def lag_s(self, listing: Listing, now: float) -> float:
        return max(0, now - (listing.polled_at or self.started_at))


class HealthReport(Struct, frozen=True, kw_only=True):
    state: State  # A quiet community is "ok". While "degraded", something is at fault but items still move.
    why: str  # One line, which names no community.
    heartbeat: Heartbeat | None  # None if no daemon has run here.
    lag_s: float | None  # Since the most neglected listing was read. None unless the daemon is alive.
    faults: list[Fault]
    gaps: list[Gap]  # The latest, newest first.
    dead_letters: int
    disk_free_bytes: int


def beat(ledger: Ledger, heartbeat: Heartbeat) -> None:
    ledger.run("REPLACE INTO meta VALUES ('heartbeat', ?)", [msgspec.json.encode(heartbeat)])


def health_report(ledger: Ledger, now: float) -> HealthReport:
    stored = ledger.value("SELECT value FROM meta WHERE key = 'heartbeat'")
    heartbeat = msgspec.json.decode(stored, type=Heartbeat) if stored else None
    current, free_bytes = faults.listed(ledger), shutil.disk_usage(ledger.data_dir).free
    alive = heartbeat and not heartbeat.stopped and now - heartbeat.at <= _SILENT_S
    lags_s = [heartbeat.lag_s(each, now) for each in heartbeat.listings] if heartbeat and alive else []
    state, why = _verdict(heartbeat, lags_s, current, now)
    return HealthReport(
        state=state,
        why=f"{why}, and the disk is nearly full" if free_bytes < _LOW_DISK_BYTES else why,
        heartbeat=heartbeat,
        lag_s=max(lags_s, default=None),
        faults=current,
        gaps=intake.gaps(ledger, latest=20),
        dead_letters=len(intake.dead_letters(ledger)),
        disk_free_bytes=free_bytes,
    )


def _verdict(
    heartbeat: Heartbeat | None, lags_s: list[float], current: list[Fault], now: float
) -> tuple[State, str]:
    if heartbeat is None:
        return "stopped", "no daemon has run here"
    if halting := sorted(_HALTING.intersection(fault.part for fault in current)):
        return "broken", f"halted by a fault in: {', '.join(halting)}"
    if heartbeat.stopped:
        return "stopped", "the daemon was stopped"
    if now - heartbeat.at > _SILENT_S:
        return "broken", f"no heartbeat for {(now - heartbeat.at) // MINUTE:,.0f} minutes"
    if min(lags_s, default=0) > _BLIND_S:
        return "broken", f"no listing has been read for {min(lags_s) // MINUTE:,.0f} minutes"
    if current:
        return "degraded", f"working, with {len(current)} fault{'s' * (len(current) > 1)}"
    if max(lags_s, default=0) > _BLIND_S:
        return "degraded", f"a listing has not been read for {max(lags_s) // MINUTE:,.0f} minutes"
    return "ok", "every listing is being followed" if lags_s else "starting"
