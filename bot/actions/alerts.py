"""Deciding on alerts: one for an item, within the caps, against thresholds that a sweep keeps current."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.actions.channel import PAUSED, STALE, SWITCHED_OFF
from bot.actions.grounds import grounds
from bot.config.alerts import AlertSettings
from bot.config.community import CommunitySettings
from bot.config.templates import facts, fill
from bot.forums import naming
from pipeline.clock import DAY, HOUR
from pipeline.engine import Engine
from pipeline.items import Forecast, Item
from pipeline.ledger import actions, forecasts, thresholds
from pipeline.ledger.actions import Intent, Raised
from pipeline.signals.definitions import OVERLOOKED, SIGNALS, TROUBLE, Signal, reaching

NOWHERE = "nowhere"  # The channel of an alert whose signal is sent to none.
THREAD = "thread"  # The occasion of the alert that speaks for a whole thread.
GATHERING = 3  # So many troubled comments within a day make a troubled thread.


@dataclass(frozen=True)
class Alerter:
    engine: Engine
    community: str
    subreddit: CommunitySettings
    now: float
    paused: bool

    def decide(self, pairs: Sequence[tuple[Item, Forecast]]) -> list[int]:
        ledger, intents = self.engine.ledger, []
        in_force = thresholds.current(ledger, self.community)
        by_kind: dict[str, dict[tuple[str, float], tuple[Item, Forecast]]] = defaultdict(dict)
        for pair in pairs:
            by_kind[pair[0].kind][pair[0].name, pair[1].age_s] = pair
        for name, wish in self.subreddit.alerts.items():
            if name not in in_force or (threshold := in_force[name].value) is None:
                continue
            signal = SIGNALS[name]
            own = by_kind[signal.kind]
            strengths = reaching(ledger, signal, (name for name, _ in own), threshold)
            if not (keys := sorted(own.keys() & strengths.keys(), key=lambda key: (-strengths[key], key))):
                continue
            history = actions.raised(ledger, self.community, name, self.now - DAY)
            for key in keys:  # Strongest first, so that the caps cost the least.
                intents += self._raise(signal, wish, *own[key], strengths[key], threshold, history)
        return intents

    def _raise(
        self,
        signal: Signal,
        wish: AlertSettings,
        item: Item,
        forecast: Forecast,
        strength: float,
        threshold: float,
        history: list[Raised],
    ) -> list[int]:
        ledger = self.engine.ledger
        earlier = [action for action in actions.of_items(ledger, [item.name]) if action.purpose in SIGNALS]
        if any(action.purpose == signal.name for action in earlier):
            return []
        in_thread = [alert for alert in history if alert.post == item.post] if item.post else []
        # While a signal is off, what it would have sent counts, so that its record obeys the same rules.
        counted = [alert for alert in history if alert.why == ("" if wish.send_to else SWITCHED_OFF)]
        if any(action.status != "withheld" for action in earlier):
            objection: str | None = "already alerted"
        else:
            objection = self._objection(wish, item, counted)
        occasion = THREAD if len(in_thread) + 1 >= GATHERING else ""
        if objection:
            text = ""  # Reasons are slow to work out, and a flood must stay cheap.
        elif occasion:
            values = {"count": len(in_thread) + 1, "subreddit": self.community}
            text = fill(self.subreddit.trouble.thread_text, values)
        else:
            text = self._text(signal, wish, item, forecast, strength)
        objection = objection or (None if wish.send_to else SWITCHED_OFF)
        history.append(Raised(self.now, item.post, occasion, objection or ""))
        intents = []
        for channel in wish.send_to or [NOWHERE]:
            intent = Intent(
                community=self.community,
                name=item.name,
                channel=channel,
                purpose=signal.name,
                occasion=occasion,
                cause=f"a chance of {strength:.0%}, and the threshold is {threshold:.0%}",
                label=f"{signal.title}{' in a thread' if occasion else ''} ({naming.short_id(item.name)})",
                text=text,
            )
            intents += actions.record(ledger, intent, objection, self.now)
        return intents

    def _objection(self, wish: AlertSettings, item: Item, counted: list[Raised]) -> str | None:
        if self.now - item.created > wish.stale_after.total_seconds():
            return STALE
        if self.paused:
            return PAUSED
        if any(alert.occasion == THREAD and alert.post == item.post for alert in counted):
            return "thread already alerted"
        if sum(alert.at > self.now - HOUR for alert in counted) >= wish.per_hour:
            return "hourly cap"
        return "daily cap" if len(counted) >= wish.per_day else None

    def _text(
        self, signal: Signal, wish: AlertSettings, item: Item, forecast: Forecast, strength: float
    ) -> str:
        ledger = self.engine.ledger
        bar = ledger.value(
            "SELECT breakout FROM bars WHERE community = ? AND kind = ? AND day <= ? ORDER BY day DESC",
            [self.community, item.kind, item.created // DAY],
        )
        explained = forecasts.of_item(ledger, item.name)[0] if signal is OVERLOOKED else forecast
        reasons = grounds(self.engine, explained, buried=signal is TROUBLE)
        values = facts(self.community, forecast, strength)
        return fill(wish.text, values | {"bar": math.floor(bar or 0) + 1, "reasons": reasons})
