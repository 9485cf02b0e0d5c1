"""Keeps each signal's threshold current as items settle, and says when a wanted precision is out of reach."""

import asyncio

import structlog

from bot.actions.alerts import current_threshold
from bot.actions.withheld import PAUSED
from bot.config.alerts import AlertSettings
from bot.daemon.context import Context
from pipeline.clock import DAY
from pipeline.ledger import Ledger, actions, pauses, signals, thresholds
from pipeline.ledger.actions import NOTICE, Intent
from pipeline.ledger.thresholds import Threshold
from pipeline.signals.definitions import SIGNALS
from pipeline.signals.history import MOST_ITEMS

log = structlog.get_logger()

_GROWTH = 0.03  # Of a record. Less would hardly move its threshold.
_NOTICES_APART_S = 28 * DAY


class ThresholdUpdater:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._updated_at: dict[tuple[str, str], float] = {}  # In items judged.

    async def run_once(self) -> None:
        context = self._context
        for community, followed in context.config.followed.items():
            for name, settings in followed.alerts.items():
                judged = signals.judged_count(context.ledger, community, SIGNALS[name].kind)
                if self._is_due(community, name, judged):
                    threshold = await asyncio.to_thread(self._find, community, name, settings)
                    self._adopt(community, name, settings, threshold)
                    self._updated_at[community, name] = judged

    def _is_due(self, community: str, name: str, judged: float) -> bool:
        if (before := self._updated_at.get((community, name))) is None:
            return True
        forgotten = judged < before
        return forgotten or judged - before >= max(1, _GROWTH * min(before, MOST_ITEMS[SIGNALS[name].kind]))

    def _find(self, community: str, name: str, settings: AlertSettings) -> Threshold:
        with Ledger(self._context.config.data_dir) as ledger:
            return current_threshold(ledger, community, SIGNALS[name], settings)

    def _adopt(self, community: str, name: str, settings: AlertSettings, threshold: Threshold) -> None:
        ledger = self._context.ledger
        before = thresholds.current(ledger, community).get(name)
        thresholds.record(ledger, community, name, threshold)
        if before is None or before.status != threshold.status:
            log.info("threshold.changed", community=community, signal=name, state=str(threshold))
        if threshold.status == "out of reach":
            self._give_notice(community, name, settings, threshold)

    def _give_notice(self, community: str, name: str, settings: AlertSettings, threshold: Threshold) -> None:
        ledger, now, title = self._context.ledger, self._context.clock.now(), SIGNALS[name].title
        cause = f"{name} cannot be right {settings.precision:.0%} of the time"
        if any(
            a.cause == cause for a in actions.of_purpose(ledger, community, NOTICE, now - _NOTICES_APART_S)
        ):
            return
        with ledger.transaction():
            for channel in (channel for channel in settings.send_to if channel != "report"):
                intent = Intent(
                    community=community,
                    channel=channel,
                    purpose=NOTICE,
                    occasion=f"{name} at {now:.0f}",
                    cause=cause,
                    label=f"{title}: {settings.precision:.0%} right is out of reach",
                    text=f"No such alerts are being sent: {threshold.note}. "
                    "They will start when the record allows it, or when a lower precision is set.",
                )
                actions.record(ledger, intent, PAUSED if community in pauses.current(ledger) else None, now)
