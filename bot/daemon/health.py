"""Whether the daemon works. It records its faults and a heartbeat, and any process can read a report.

`updraft status` imports this module, so it must import nothing that is slow to load.
"""

import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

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
_HEARTBEAT_LATE_S = 2.5 * HEARTBEAT_EVERY_S
_HEARTBEAT_TIMEOUT_S = 2 * MINUTE
_STREAM_TIMEOUT_S = 5 * MINUTE
_POLL_GRACE_S = 10 * MINUTE  # A poll may have to wait this long for a quota to return.
_LOW_DISK_BYTES = 100 * 2**20
_FORUM_PARTS = ("connection", "sign-in")  # Their faults stop one forum's items.
_HALTING_PARTS = {"daemon", "lease", "ledger", "queue", "redis", *_FORUM_PARTS}  # And theirs every item.

# The daemons in this process, by data directory. Their faults can be read while the ledger cannot be written.
_running: WeakValueDictionary[Path, "Health"] = WeakValueDictionary()

State = Literal["ok", "degraded", "broken", "stopped"]


class Listing(Struct, frozen=True):
    community: str
    kind: Kind
    polled_at: float | None  # When it was last read, whether or not anything was new.
    items_per_s: float
    sampled: bool
    interval_s: float = 5 * MINUTE  # From one poll to the next.


class Quota(Struct, frozen=True):
    """The requests that a forum allows in its present window."""

    forum: str
    allowed: float
    left: float


class Heartbeat(Struct, frozen=True, kw_only=True):
    """What only the running daemon knows."""

    at: float  # By the daemon's clock, which may be corrected or simulated.
    host_time: float = 0  # The same moment by the host's clock.
    started_at: float
    stopped: bool = False
    quota: float  # The sum of `quotas`.
    quota_left: float
    quotas: list[Quota] = []
    depths: dict[str, int] = {}  # Of each stream and due set. Empty while Redis cannot be reached.
    listings: list[Listing] = []

    def age_s(self, now: float) -> float:
        """Return the time since it was written: by `now`, or by the host's clock if that gives less."""
        return min(abs(now - self.at), abs(time.time() - self.host_time))

    def lag_s(self, listing: Listing, now: float) -> float:
        """Return the time since the listing was last read."""
        return max(0, self.at + self.age_s(now) - (listing.polled_at or self.started_at))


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
        self.is_saved = False  # Whether the ledger holds the present faults.
        self.faults: dict[str, Fault] = {}
        _running[ledger.data_dir] = self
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

    def report(self, part: str, why: str | None) -> None:
        """Record a fault, or clear it if there is no cause."""
        if why:
            self.fail(part, why)
        else:
            self.recover(part)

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
    ) -> bool:
        """Return whether the ledger took it. If not, that is a fault."""
        if not self.is_saved:
            self._save_faults()
        heartbeat = Heartbeat(
            at=self._clock.now(),
            host_time=time.time(),
            started_at=self._started_at,
            stopped=stopped,
            quota=sum(quota.allowed for quota in quotas),
            quota_left=sum(quota.left for quota in quotas),
            quotas=quotas,
            depths=depths,
            listings=listings,
        )
        try:
            beat(self._ledger, heartbeat)
        except sqlite3.Error as error:
            self.fail_ledger(error)
            return False
        return True

    def fail_ledger(self, error: BaseException) -> None:
        self.fail("ledger", f"it cannot be written: {error}")

    def _save_faults(self) -> None:
        self.is_saved = False
        with suppress(sqlite3.Error):  # The ledger may be the very part that is broken.
            faults.replace(self._ledger, self.faults.values())
            self.is_saved = True


def beat(ledger: Ledger, heartbeat: Heartbeat) -> None:
    """Store the heartbeat in place of the last one."""
    meta.put(ledger, "heartbeat", msgspec.json.encode(heartbeat))


def health_report(ledger: Ledger, now: float, *, probe: bool = False) -> HealthReport:
    """With `probe`, a late heartbeat leads to a trial write, as the daemon cannot record that fault."""
    stored = meta.get(ledger, "heartbeat")
    heartbeat = msgspec.json.decode(stored, type=Heartbeat) if stored else None
    lags_s = []
    if heartbeat and not heartbeat.stopped and heartbeat.age_s(now) <= _HEARTBEAT_TIMEOUT_S:
        lags_s = [heartbeat.lag_s(listing, now) for listing in heartbeat.listings]
    health = _running.get(ledger.data_dir)
    current = list(health.faults.values()) if health and not health.is_saved else faults.listed(ledger)
    is_late = heartbeat and not heartbeat.stopped and heartbeat.age_s(now) > _HEARTBEAT_LATE_S
    if probe and is_late and not ledger.has_room():
        current.append(Fault("ledger", "it cannot be written: a trial write failed", now))
    state, why = _judge(heartbeat, current, now)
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


def _judge(heartbeat: Heartbeat | None, current: list[Fault], now: float) -> tuple[State, str]:
    if heartbeat is None:
        return "stopped", "no daemon has run here"
    parts = {fault.part for fault in current}
    if "ledger" in parts:
        return "broken", "halted, because the ledger cannot be written"
    if parts & _HALTING_PARTS:
        return "broken", f"halted by a fault in: {', '.join(sorted(parts & _HALTING_PARTS))}"
    if heartbeat.stopped:
        return "stopped", "the daemon was stopped"
    if heartbeat.age_s(now) > _HEARTBEAT_TIMEOUT_S:
        return "broken", f"no heartbeat for {heartbeat.age_s(now) // MINUTE:,.0f} minutes"
    forums_down = [
        any(f"{quota.forum} {part}" in parts for part in _FORUM_PARTS) for quota in heartbeat.quotas
    ]
    if forums_down and all(forums_down):
        return "broken", "no forum can be read"
    return _judge_listings(heartbeat, len(current), now)


def _judge_listings(heartbeat: Heartbeat, fault_count: int, now: float) -> tuple[State, str]:
    lags_s = [(heartbeat.lag_s(listing, now), listing.interval_s) for listing in heartbeat.listings]
    overdue_s = [lag_s for lag_s, interval_s in lags_s if lag_s > interval_s + _POLL_GRACE_S]
    if overdue_s and len(overdue_s) == len(lags_s):
        return "broken", f"no listing has been read for {min(overdue_s) // MINUTE:,.0f} minutes"
    if fault_count:
        return "degraded", f"working, with {fault_count} fault{'s' * (fault_count > 1)}"
    if overdue_s:
        return "degraded", f"a listing has not been read for {max(overdue_s) // MINUTE:,.0f} minutes"
    if not any(listing.polled_at for listing in heartbeat.listings):
        return "ok", "starting"
    return "ok", "every listing is being followed"
