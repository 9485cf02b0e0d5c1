"""Deciding on alerts: at most one for an item, within the caps, from the thresholds in force."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.actions import templates, withheld
from bot.config.alerts import AlertSettings
from bot.config.community import CommunitySettings
from bot.forums import naming
from pipeline.clock import DAY, HOUR
from pipeline.engine import Engine
from pipeline.items import Forecast, Item
from pipeline.ledger import Ledger, actions, forecasts, signals, thresholds
from pipeline.ledger.actions import Intent, PastAlert
from pipeline.ledger.thresholds import Threshold
from pipeline.signals.definitions import OVERLOOKED, SIGNALS, TROUBLE, Signal
from pipeline.signals.history import SignalHistory
from pipeline.signals.thresholds import find_threshold

NOWHERE = "nowhere"  # The channel of an alert whose signal is sent to none.
THREAD = "thread"  # The occasion of the alert that speaks for a whole thread.
THREAD_ALERT_AT = 3  # So many troubled comments within a day make a troubled thread.


def current_threshold(ledger: Ledger, community: str, signal: Signal, settings: AlertSettings) -> Threshold:
    """Return the threshold that meets the settings on the signal's history as it stands."""
    history = SignalHistory.load(ledger, community, signal, fresh_for_s=settings.stale_after.total_seconds())
    return find_threshold(history, precision=settings.precision, per_day=settings.per_day)


@dataclass(frozen=True)
class AlertPolicy:
    engine: Engine
    community: str
    settings: CommunitySettings
    now: float
    paused: bool

    def decide(self, pairs: Sequence[tuple[Item, Forecast]]) -> list[int]:
        ledger, intents = self.engine.ledger, []
        in_force = thresholds.current(ledger, self.community)
        by_kind: dict[str, dict[tuple[str, float], tuple[Item, Forecast]]] = defaultdict(dict)
        for pair in pairs:
            by_kind[pair[0].kind][pair[0].name, pair[1].age_s] = pair
        for name, alert_settings in self.settings.alerts.items():
            if name not in in_force or (threshold := in_force[name].value) is None:
                continue
            signal = SIGNALS[name]
            own = by_kind[signal.kind]
            chances = signals.reaching(ledger, signal.name, (name for name, _ in own), threshold)
            if not (keys := sorted(own.keys() & chances.keys(), key=lambda key: (-chances[key], key))):
                continue
            history = actions.alerts_since(ledger, self.community, name, self.now - DAY)
            for key in keys:  # Strongest first, so that the caps cost the least.
                intents += self._record(signal, alert_settings, *own[key], chances[key], threshold, history)
        return intents

    def _record(
        self,
        signal: Signal,
        alert_settings: AlertSettings,
        item: Item,
        forecast: Forecast,
        chance: float,
        threshold: float,
        history: list[PastAlert],
    ) -> list[int]:
        ledger = self.engine.ledger
        earlier = [action for action in actions.of_items(ledger, [item.name]) if action.purpose in SIGNALS]
        if any(action.purpose == signal.name for action in earlier):
            return []
        in_thread = [alert for alert in history if alert.post == item.post] if item.post else []
        # While a signal is off, what it would have sent counts, so that its record obeys the same rules.
        counted = [
            alert
            for alert in history
            if alert.why == ("" if alert_settings.send_to else withheld.SWITCHED_OFF)
        ]
        if any(action.status != "withheld" for action in earlier):
            reason: str | None = withheld.ALREADY_ALERTED
        else:
            reason = self._reason_to_withhold(alert_settings, item, counted)
        occasion = THREAD if len(in_thread) + 1 >= THREAD_ALERT_AT else ""
        if reason:
            text = ""  # Reasons are slow to work out, and a flood must stay cheap.
        elif occasion:
            values = {"count": len(in_thread) + 1, "subreddit": self.community}
            text = templates.fill(self.settings.trouble.thread_text, values)
        else:
            text = self._text(signal, alert_settings, item, forecast, chance)
        reason = reason or (None if alert_settings.send_to else withheld.SWITCHED_OFF)
        history.append(PastAlert(self.now, item.post, occasion, reason or ""))
        intents = []
        for channel in alert_settings.send_to or [NOWHERE]:
            intent = Intent(
                community=self.community,
                name=item.name,
                channel=channel,
                purpose=signal.name,
                occasion=occasion,
                cause=f"a chance of {chance:.0%}, and the threshold is {threshold:.0%}",
                label=f"{signal.title}{' in a thread' if occasion else ''} ({naming.short_id(item.name)})",
                text=text,
            )
            intents += actions.record(ledger, intent, reason, self.now)
        return intents

    def _reason_to_withhold(
        self, alert_settings: AlertSettings, item: Item, counted: list[PastAlert]
    ) -> str | None:
        if self.now - item.created > alert_settings.stale_after.total_seconds():
            return withheld.STALE
        if self.paused:
            return withheld.PAUSED
        if any(alert.occasion == THREAD and alert.post == item.post for alert in counted):
            return withheld.THREAD_ALREADY_ALERTED
        if sum(alert.at > self.now - HOUR for alert in counted) >= alert_settings.per_hour:
            return withheld.HOURLY_CAP
        return withheld.DAILY_CAP if len(counted) >= alert_settings.per_day else None

    def _text(
        self, signal: Signal, alert_settings: AlertSettings, item: Item, forecast: Forecast, chance: float
    ) -> str:
        ledger = self.engine.ledger
        bar = signals.breakout_bar(ledger, self.community, item.kind, item.created // DAY)
        explained = forecasts.of_item(ledger, item.name)[0] if signal is OVERLOOKED else forecast
        reasons = templates.reasons_clause(self.engine, explained, buried=signal is TROUBLE)
        values = templates.forecast_values(self.community, forecast, chance)
        return templates.fill(alert_settings.text, values | {"bar": math.floor(bar) + 1, "reasons": reasons})
