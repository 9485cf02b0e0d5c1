"""Whether the daemon works. It records its faults and a heartbeat, and any process can read a report.

`updraft status` imports this module, so it must import nothing that is slow to load.
"""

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
from pipeline.ledger import Ledger, faults, intake, meta
from pipeline.ledger.faults import Fault
from pipeline.ledger.intake import Gap

log = structlog.get_logger()

HEARTBEAT_EVERY_S = 10
_HEARTBEAT_TIMEOUT_S = 2 * MINUTE
_STREAM_TIMEOUT_S = 5 * MINUTE
_POLL_TIMEOUT_S = 15 * MINUTE  # The quietest listing is read every five minutes, and a quota returns in ten.
_LOW_DISK_BYTES = 100 * 2**20
_HALTING_PARTS = {"daemon", "lease", "ledger", "queue", "redis", "sign-in"}  # Their faults stop every item.

State = Literal["ok", "degraded", "broken", "stopped"]


class Listing(Struct, frozen=True):
    community: str
    kind: Kind
    polled_at: float | None  # When it was last read, whether or not anything was new.
    items_per_s: float
    sampled: bool


class Quota(Struct, frozen=True):
    """The requests that a forum allows in its present window."""

    forum: str
    allowed: float
    left: float


class Heartbeat(Struct, frozen=True, kw_only=True):
    """What only the running daemon knows."""

    at: float
    started_at: float
    stopped: bool = False
    quota: float  # The sum of `quotas`.
    quota_left: float
    quotas: list[Quota] = []
    depths: dict[str, int] = {}  # Of each stream and due set. Empty while Redis cannot be reached.
    listings: list[Listing] = []

    def lag_s(self, listing: Listing, now: float) -> float:
        """Return the time since the listing was last read."""
        return max(0, now - (listing.polled_at or self.started_at))


class HealthReport(Struct, frozen=True, kw_only=True):
    state: State  # A quiet community is "ok". While "degraded", something is at fault but items still move.
    why: str  # One line, which names no community.
    heartbeat: Heartbeat | None  # None if no daemon has run here.
    lag_s: float | None  # The longest lag of any listing. None unless the daemon is alive.
    faults: list[Fault]
    gaps: list[Gap]  # The latest, newest first.
    dead_letters: int
    disk_free_bytes: int


class Health:
    """The running daemon's record of its faults. Each is logged when it begins and when it clears.

    It starts with none. A fault of an earlier run that still holds will be found again.
    """

    def __init__(self, ledger: Ledger, clock: Clock) -> None:
        self._ledger = ledger
        self._clock = clock
        self._started_at = clock.now()
        self._stream_finished = 0
        self._stream_stuck_since: float | None = None
        self._is_saved = False
        self.faults: dict[str, Fault] = {}
        self._save_faults()

    def fail(self, part: str, why: str, community: str = "") -> None:
        """Record a fault. Give the community if it concerns only one, so that other teams do not see it."""
        known = self.faults.get(part)
        why = redacted(why)  # It goes on to pages and notices.
        if known is None:
            log.warning("fault.began", part=part, why=why)
        if known is None or known.why != why:
            self.faults[part] = Fault(part, why, known.since if known else self._clock.now(), community)
            self._save_faults()

    def recover(self, part: str) -> None:
        if self.faults.pop(part, None):
            log.info("fault.cleared", part=part)
            self._save_faults()

    def watch_stream(self, *, waiting: int, finished: int) -> None:
        """Report a fault if batches wait in the stream while the count of finished ones stands still."""
        now = self._clock.now()
        if not waiting or finished != self._stream_finished:
            self._stream_stuck_since = None
            self._stream_finished = finished
            self.recover("queue")
        elif self._stream_stuck_since is None:
            self._stream_stuck_since = now
        elif now - self._stream_stuck_since > _STREAM_TIMEOUT_S:
            cause_is_known = "lease" in self.faults or "ledger" in self.faults
            if not cause_is_known:
                self.fail("queue", "items are waiting, and none is being recorded")

    def write_heartbeat(
        self, quotas: list[Quota], depths: dict[str, int], listings: list[Listing], *, stopped: bool
    ) -> None:
        if not self._is_saved:
            self._save_faults()
        heartbeat = Heartbeat(
            at=self._clock.now(),
            started_at=self._started_at,
            stopped=stopped,
            quota=sum(quota.allowed for quota in quotas),
            quota_left=sum(quota.left for quota in quotas),
            quotas=quotas,
            depths=depths,
            listings=listings,
        )
        with suppress(sqlite3.Error):  # Readers then see that the heartbeat is old.
            beat(self._ledger, heartbeat)

    def _save_faults(self) -> None:
        self._is_saved = False
        with suppress(sqlite3.Error):  # The ledger may be the very part that is broken.
            faults.replace(self._ledger, self.faults.values())
            self._is_saved = True


def beat(ledger: Ledger, heartbeat: Heartbeat) -> None:
    """Store the heartbeat in place of the last one."""
    meta.put(ledger, "heartbeat", msgspec.json.encode(heartbeat))


def health_report(ledger: Ledger, now: float) -> HealthReport:
    stored = meta.get(ledger, "heartbeat")
    heartbeat = msgspec.json.decode(stored, type=Heartbeat) if stored else None
    lags_s = []
    if heartbeat and not heartbeat.stopped and now - heartbeat.at <= _HEARTBEAT_TIMEOUT_S:
        lags_s = [heartbeat.lag_s(listing, now) for listing in heartbeat.listings]
    current = faults.listed(ledger)
    state, why = _judge(heartbeat, lags_s, current, now)
    free_bytes = shutil.disk_usage(ledger.data_dir).free
    if free_bytes < _LOW_DISK_BYTES:
        why += ", and the disk is nearly full"
    return HealthReport(
        state=state,
        why=why,
        heartbeat=heartbeat,
        lag_s=max(lags_s, default=None),
        faults=current,
        gaps=intake.gaps(ledger, latest=20),
        dead_letters=len(intake.dead_letters(ledger)),
        disk_free_bytes=free_bytes,
    )


def _judge(
    heartbeat: Heartbeat | None, lags_s: list[float], current: list[Fault], now: float
) -> tuple[State, str]:
    if heartbeat is None:
        return "stopped", "no daemon has run here"
    halting = sorted(_HALTING_PARTS.intersection(fault.part for fault in current))
    if halting:
        return "broken", f"halted by a fault in: {', '.join(halting)}"
    if heartbeat.stopped:
        return "stopped", "the daemon was stopped"
    if now - heartbeat.at > _HEARTBEAT_TIMEOUT_S:
        return "broken", f"no heartbeat for {(now - heartbeat.at) // MINUTE:,.0f} minutes"
    if min(lags_s, default=0) > _POLL_TIMEOUT_S:
        return "broken", f"no listing has been read for {min(lags_s) // MINUTE:,.0f} minutes"
    if current:
        return "degraded", f"working, with {len(current)} fault{'s' * (len(current) > 1)}"
    if max(lags_s, default=0) > _POLL_TIMEOUT_S:
        return "degraded", f"a listing has not been read for {max(lags_s) // MINUTE:,.0f} minutes"
    return "ok", "every listing is being followed" if lags_s else "starting"
