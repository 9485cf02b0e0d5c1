"""Deciding on alerts: one of each signal for an item, within the caps, from the thresholds in force."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bot.actions import alert_texts, busy, withheld
from bot.actions.alert_texts import AlertText
from bot.actions.base_policy import Policy
from bot.actions.pausing import is_paused
from bot.config.alerts import AlertSettings
from bot.config.community import CommunitySettings
from bot.forums import naming
from pipeline.clock import DAY, HOUR
from pipeline.items import Forecast, Item, ThreadForecast
from pipeline.ledger import Ledger, actions, signals, thresholds
from pipeline.ledger.actions import REVIVAL, THREAD, Intent, PastAlert
from pipeline.ledger.thresholds import Threshold
from pipeline.signals.definitions import BREAKOUT, BUSY, OVERLOOKED, SIGNALS, Signal
from pipeline.signals.history import SignalHistory, WhatIf
from pipeline.signals.thresholds import find_threshold

NOWHERE = "nowhere"  # The channel of an alert whose signal is sent to none.
THREAD_ALERT_AT = 3  # So many Trouble alerts in one thread within a day become one for the thread.

# A post that was called overlooked is not then called a breakout, nor the reverse.
_ABOUT_VOTES = (BREAKOUT.name, OVERLOOKED.name)


def max_age_s(signal: Signal, settings: AlertSettings) -> float:
    """Return the greatest age at which an item can raise the signal."""
    return math.inf if signal is BUSY else settings.stale_after.total_seconds()


def is_stale(signal: str, settings: CommunitySettings, item: Item, noticed_at: float, now: float) -> bool:
    """Return whether an alert would come too late. A thread can be busy at any age."""
    since = noticed_at if signal == BUSY.name else item.created
    return now - since > settings.alerts[signal].stale_after.total_seconds()


def current_threshold(ledger: Ledger, community: str, signal: Signal, settings: AlertSettings) -> Threshold:
    """Return the threshold that meets the settings on the signal's history as it stands."""
    history = SignalHistory.load(ledger, community, signal, fresh_for_s=max_age_s(signal, settings))
    return find_threshold(history, precision=settings.precision, per_day=settings.per_day)


def cap_reached(settings: AlertSettings, past: Sequence[PastAlert], now: float) -> str | None:
    """Return the cap that the alerts in `past` have filled, if any."""
    if sum(alert.at > now - HOUR for alert in past) >= settings.per_hour:
        return withheld.HOURLY_CAP
    if sum(alert.at > now - DAY for alert in past) >= settings.per_day:
        return withheld.DAILY_CAP
    return None


def what_if(ledger: Ledger, history: SignalHistory, threshold: float, settings: AlertSettings) -> WhatIf:
    """Return what a threshold would have raised on a history, within the limits that the bot keeps."""
    alerts = history.alerts(threshold)
    times, ids = alerts["created"] + alerts["age_s"], alerts["item"].astype(int).tolist()
    posts = signals.posts_above(ledger, ids)
    past: deque[PastAlert] = deque()  # Those of the last day.
    raised = []
    for index in times.argsort(kind="stable").tolist():
        at, post = float(times[index]), posts.get(ids[index], "")
        while past and past[0].at <= at - DAY:
            past.popleft()
        is_for_thread = history.signal.kind == "comment" and _in_thread(past, post, at) >= THREAD_ALERT_AT
        reason = _limit_reached(settings, [alert for alert in past if not alert.why], post, at)
        past.append(PastAlert(at, post, THREAD if is_for_thread else "", reason or ""))
        if not reason:
            raised.append(index)
    return history.judge(alerts[raised], threshold)


def _in_thread(past: Iterable[PastAlert], post: str, now: float) -> int:
    """Return how many alerts a post's thread has had in the last day, with one more raised now."""
    return 1 + sum(alert.post == post and alert.at > now - DAY for alert in past)


def _limit_reached(settings: AlertSettings, raised: Sequence[PastAlert], post: str, now: float) -> str | None:
    """Return why the alerts `raised` in the last day leave no room for one in a post's thread, if so."""
    if any(alert.occasion == THREAD and alert.post == post for alert in raised):
        return withheld.THREAD_ALREADY_ALERTED
    return cap_reached(settings, raised, now)


class _Candidate(NamedTuple):
    """A forecast that has reached a signal's threshold."""

    item: Item
    forecast: Forecast | ThreadForecast
    chance: float
    made_at: float


class AlertPolicy(Policy):
    def decide(
        self, pairs: Sequence[tuple[Item, Forecast]], threads: Sequence[ThreadForecast] = ()
    ) -> list[int]:
        """Record the alerts that the forecasts call for. Return the ids of the new intents."""
        ledger, intents = self.engine.ledger, []
        busy_threads = busy.candidates(self.engine, pairs, threads)
        busy.record_chances(self.engine, pairs, busy_threads)
        for name, threshold in thresholds.current(ledger, self.community).items():
            if threshold.value is None:
                continue
            signal = SIGNALS[name]
            if signal is BUSY:
                candidates = [
                    _Candidate(post, thread, thread.p_busy, thread.at)
                    for post, thread in busy_threads
                    if thread.p_busy >= threshold.value
                ]
            else:
                candidates = self._item_candidates(signal, threshold.value, pairs)
            if candidates:
                intents += self._record_alerts(signal, threshold.value, candidates)
        return intents

    def _item_candidates(
        self, signal: Signal, threshold: float, pairs: Sequence[tuple[Item, Forecast]]
    ) -> list[_Candidate]:
        names = {item.name for item, _ in pairs if item.kind == signal.kind}
        chances = signals.reaching(self.engine.ledger, signal.name, names, threshold) if names else {}
        if not chances:
            return []
        return [
            _Candidate(item, forecast, chances[item.name, forecast.age_s], item.created + forecast.age_s)
            for item, forecast in pairs
            if (item.name, forecast.age_s) in chances
        ]

    def _record_alerts(self, signal: Signal, threshold: float, candidates: list[_Candidate]) -> list[int]:
        # Of those that come at once, the likeliest go first, so that the caps cost the least.
        candidates.sort(key=lambda each: (self.decision_time(each.made_at), -each.chance, each.item.name))
        since = self.decision_time(candidates[0].made_at) - DAY
        past = actions.alerts_since(self.engine.ledger, self.community, signal.name, since)
        intents, seen = [], set()
        for candidate in candidates:
            key = candidate.item.name, _revival(candidate)
            if key not in seen:
                seen.add(key)
                intents += self._record_alert(signal, threshold, candidate, past)
        return intents

    def _record_alert(
        self, signal: Signal, threshold: float, candidate: _Candidate, past: list[PastAlert]
    ) -> list[int]:
        """Record an alert on each of the signal's channels, and add it to `past`."""
        item, send_to = candidate.item, self.settings.alerts[signal.name].send_to
        at = self.decision_time(candidate.made_at)
        in_thread = _in_thread(past, item.post, at)
        occasion = _occasion(candidate, in_thread)
        earlier = actions.of_items(self.engine.ledger, [item.name])
        if any(a.purpose == signal.name and (signal is not BUSY or a.occasion == occasion) for a in earlier):
            return []
        reason = self._reason_to_withhold(signal, candidate, earlier, past)
        title, text = signal.title, ""  # Reasons are slow to work out, and a flood must stay cheap.
        if not reason:
            title, text = self._text(signal, candidate, in_thread)
        past.append(PastAlert(at, item.post, occasion, reason or self._mark_of_raised(signal)))
        intents = []
        for channel in send_to or [NOWHERE]:
            intent = Intent(
                community=self.community,
                name=item.name,
                channel=channel,
                purpose=signal.name,
                occasion=occasion,
                cause=f"a chance of {min(candidate.chance, 0.99):.0%}, and the threshold is {threshold:.0%}",
                label=f"{title} ({naming.short_id(item.name)})",
                text=text,
            )
            intents += self.record(intent, reason or (None if send_to else withheld.SWITCHED_OFF), at)
        return intents

    def _mark_of_raised(self, signal: Signal) -> str:
        """Return the `why` of the alerts that count towards the caps.

        While nothing is sent, those that would have been sent count, so that the record obeys the same rules.
        """
        if not self.settings.alerts[signal.name].send_to:
            return withheld.SWITCHED_OFF
        return withheld.DRY_RUN if self.is_dry_run else ""

    def _reason_to_withhold(
        self, signal: Signal, candidate: _Candidate, earlier: list[actions.Action], past: list[PastAlert]
    ) -> str | None:
        item, settings = candidate.item, self.settings.alerts[signal.name]
        at = self.decision_time(candidate.made_at)
        if signal.name in _ABOUT_VOTES and any(
            action.purpose in _ABOUT_VOTES and withheld.went_ahead(action) for action in earlier
        ):
            return withheld.ALREADY_ALERTED
        if is_stale(signal.name, self.settings, item, candidate.made_at, at):
            return withheld.STALE
        if all(is_paused(self.pauses, channel, signal.name) for channel in settings.send_to or [NOWHERE]):
            return withheld.PAUSED
        mark = self._mark_of_raised(signal)
        raised = [alert for alert in past if alert.why == mark and alert.at > at - DAY]
        return _limit_reached(settings, raised, item.post, at)

    def _text(self, signal: Signal, candidate: _Candidate, in_thread: int) -> AlertText:
        item, forecast = candidate.item, candidate.forecast
        if isinstance(forecast, ThreadForecast):
            return alert_texts.for_busy_thread(self.engine, self.settings, forecast)
        if _occasion(candidate, in_thread) == THREAD:
            return alert_texts.for_troubled_thread(self.settings, self.community, in_thread)
        return alert_texts.for_item(self.engine, self.settings, signal, item, forecast, candidate.chance)


def _occasion(candidate: _Candidate, in_thread: int) -> str:
    if candidate.item.kind == "comment" and in_thread >= THREAD_ALERT_AT:
        return THREAD
    return _revival(candidate)


def _revival(candidate: _Candidate) -> str:
    """Return the occasion of an alert on a thread that has revived, or "" for any other."""
    if isinstance(candidate.forecast, ThreadForecast) and candidate.forecast.revived:
        return f"{REVIVAL} {candidate.forecast.comments_since // DAY:.0f}"
    return ""
