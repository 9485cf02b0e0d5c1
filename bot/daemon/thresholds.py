"""Keeps each signal's threshold current, and tells moderators when a wanted precision is out of reach."""

import asyncio
from datetime import UTC, datetime
from typing import NamedTuple

import structlog

from bot.actions.alert_texts import LOWER_PRECISION
from bot.actions.alerts import current_threshold
from bot.actions.base_policy import Policy
from bot.config.alerts import AlertSettings
from bot.config.community import CommunitySettings
from bot.config.overrides import effective_settings
from bot.daemon.context import Context
from pipeline.clock import DAY
from pipeline.ledger import Ledger, actions, pauses, signals, thresholds
from pipeline.ledger.actions import NOTICE, Intent
from pipeline.ledger.thresholds import Threshold
from pipeline.signals.definitions import SIGNALS, Signal
from pipeline.signals.thresholds import needs_update

log = structlog.get_logger()

_NOTICES_APART_S = 28 * DAY


class _Basis(NamedTuple):
    """What a threshold was found from."""

    settings: AlertSettings
    judged: int


class ThresholdUpdater:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._bases: dict[tuple[str, str], _Basis] = {}  # By community and signal.

    async def run_once(self) -> None:
        """Find each threshold whose settings have changed, or whose history has grown."""
        context = self._context
        for community in context.config.followed:
            settings = effective_settings(context.config, context.ledger, community)
            judged = signals.judged_counts(context.ledger, community)
            for name, alerts in settings.alerts.items():
                signal, last = SIGNALS[name], self._bases.get((community, name))
                basis = _Basis(alerts, judged[signal.kind])
                if last and last.settings == alerts and not needs_update(signal, last.judged, basis.judged):
                    continue
                threshold = await asyncio.to_thread(self._find, community, signal, alerts)
                self._adopt(community, signal, settings, threshold)
                self._bases[community, name] = basis

    def _find(self, community: str, signal: Signal, alerts: AlertSettings) -> Threshold:
        with Ledger(self._context.config.data_dir) as ledger:
            return current_threshold(ledger, community, signal, alerts)

    def _adopt(self, community: str, signal: Signal, settings: CommunitySettings, new: Threshold) -> None:
        ledger = self._context.ledger
        old = thresholds.current(ledger, community).get(signal.name)
        thresholds.record(ledger, community, signal.name, new)
        if old is None or old.status != new.status:
            log.info("threshold.changed", community=community, signal=signal.name, state=str(new))
        if new.status == "out of reach":
            self._give_notice(community, signal, settings, new)

    def _give_notice(
        self, community: str, signal: Signal, settings: CommunitySettings, threshold: Threshold
    ) -> None:
        context, ledger, now = self._context, self._context.ledger, self._context.clock.now()
        alerts = settings.alerts[signal.name]
        cause = f"{signal.name} cannot be right {alerts.precision:.0%} of the time"
        recent = actions.of_purpose(ledger, community, NOTICE, now - _NOTICES_APART_S)
        if any(notice.cause == cause for notice in recent):
            return
        date = f"{datetime.fromtimestamp(now, UTC):%Y-%m-%d}"  # Modmail is found again by its subject.
        policy = Policy(context.engine, community, settings, now, pauses.in_force(ledger, community, now))
        with ledger.transaction():
            for channel in alerts.send_to:
                if channel == "report":  # It needs an item.
                    continue
                intent = Intent(
                    community=community,
                    channel=channel,
                    purpose=NOTICE,
                    occasion=f"{signal.name} at {now:.0f}",
                    cause=cause,
                    label=f"{signal.title}: {alerts.precision:.0%} right is out of reach ({date})",
                    text=f"No such alerts are being sent: {threshold.note}. "
                    f"They will start if the forecasts improve. {LOWER_PRECISION}",
                )
                policy.record(intent, None, now)
