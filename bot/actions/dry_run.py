"""What the bot would have said: the live policies, run on a replay or a backfill, with nothing sent."""

from collections.abc import Mapping

from bot.actions.alerts import AlertPolicy, max_age_s
from bot.actions.policy import by_community
from bot.actions.public_output import PublicPolicy
from bot.config.community import CommunitySettings
from pipeline.engine import Engine
from pipeline.items import Forecast, Item
from pipeline.ledger import items, signals, thresholds
from pipeline.replay import Step
from pipeline.signals.definitions import SIGNALS, TROUBLE, Signal
from pipeline.signals.history import SignalHistory
from pipeline.signals.thresholds import find_threshold, needs_update


class DryRun:
    """A hook for each step of history. It records actions as withheld, with the text they would have had.

    Each threshold rests on what had settled before the step, as it would have live.
    """

    def __init__(self, engine: Engine, settings: Mapping[str, CommunitySettings]) -> None:
        """A community that is not in `settings` gets the defaults."""
        self._engine, self._settings = engine, settings
        self._defaults = CommunitySettings()
        # By community and signal: the history, when it was read, and how many items had been judged then.
        self._histories: dict[tuple[str, str], tuple[SignalHistory, float, int]] = {}

    def __call__(self, step: Step) -> None:
        threads = self._engine.thread_forecasts(step.items)
        with self._engine.ledger.transaction():
            for community, new in by_community(self._pairs(step), threads).items():
                settings = self._settings.get(community, self._defaults)
                self._update_thresholds(community, settings, step.start)
                PublicPolicy(self._engine, community, settings, None).decide(new.pairs)
                AlertPolicy(self._engine, community, settings, None).decide(new.pairs, new.threads)

    def _pairs(self, step: Step) -> list[tuple[Item, Forecast]]:
        """Return each forecast with its item, less the many comments that no threshold could let through."""
        forecasts = [f for f in step.forecasts if f.p_buried is None or f.p_buried >= TROUBLE.floor]
        names = {forecast.name for forecast in forecasts}
        found = {item.name: item for item in step.items if item.name in names}
        found |= items.find(self._engine.ledger, names - found.keys())
        return [(found[forecast.name], forecast) for forecast in forecasts]

    def _update_thresholds(self, community: str, settings: CommunitySettings, now: float) -> None:
        ledger = self._engine.ledger
        judged = signals.judged_counts(ledger, community)
        for name, alerts in settings.alerts.items():
            signal = SIGNALS[name]
            history, read_at, judged_then = self._histories.get((community, name), (None, 0, 0))
            if history and not needs_update(signal, judged_then, judged[signal.kind]):
                continue
            newer = self._settled_between(community, signal, max_age_s(signal, alerts), read_at, now)
            history = newer if history is None else history.extended(newer)
            self._histories[community, name] = history, now, judged[signal.kind]
            threshold = find_threshold(history, precision=alerts.precision, per_day=alerts.per_day)
            thresholds.record(ledger, community, name, threshold)

    def _settled_between(
        self, community: str, signal: Signal, fresh_for_s: float, start: float, end: float
    ) -> SignalHistory:
        """Read only the new part of a history. Reading it whole each time would double a replay's time."""
        since = start - self._engine.settings.settle_after_s
        return SignalHistory.load(
            self._engine.ledger, community, signal, since=since, until=end, fresh_for_s=fresh_for_s
        )
