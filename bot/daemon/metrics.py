"""The ledger's figures in Prometheus's text format."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from bot.daemon.health import State, health_report
from pipeline import metrics
from pipeline.clock import DAY, HOUR
from pipeline.ledger import Ledger, intake, monitoring, registry
from pipeline.ledger.results import compared

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4
_FAILURES_SHOWN_S = 2 * HOUR  # So that one failure an hour keeps an alert firing.
_LATEST_FORECASTS = 1000  # Accuracy is that of the latest so many settled forecasts.


def exposition(ledger: Ledger, now: float) -> bytes:
    collectors = CollectorRegistry()
    collectors.register(_LedgerCollector(ledger, now))
    return generate_latest(collectors)


class _LedgerCollector(Collector):
    def __init__(self, ledger: Ledger, now: float) -> None:
        self._ledger, self._now = ledger, now

    def collect(self) -> Iterable[Metric]:
        return [*self._daemon(), *self._work(), *self._models()]

    def _daemon(self) -> Iterator[Metric]:
        found = health_report(self._ledger, self._now)
        states = [(state, state == found.state) for state in get_args(State)]
        yield _family("state{state}", "1 for the state that /healthz reports.", states)
        yield _family("fault{part}", "1 for each part at fault.", [(f.part, 1) for f in found.faults])
        yield _family("dead_letters", "Items set aside.", [(found.dead_letters,)])
        yield _family("disk_free_bytes", "Free space beside the ledger.", [(found.disk_free_bytes,)])
        if beat := found.heartbeat:
            lags = [(each.community, each.kind, beat.lag_s(each, self._now)) for each in beat.listings]
            sampled = [(each.community, each.kind, each.sampled) for each in beat.listings]
            yield _family("lag_seconds{community,kind}", "Since the listing was last read.", lags)
            intervals = [(each.community, each.kind, each.interval_s) for each in beat.listings]
            yield _family("poll_interval_seconds{community,kind}", "From one poll to the next.", intervals)
            yield _family("sampled{community,kind}", "1 while only a sample is read.", sampled)
            allowed = [(quota.forum, quota.allowed) for quota in beat.quotas]
            left = [(quota.forum, quota.left) for quota in beat.quotas]
            yield _family("quota_requests{forum}", "Requests allowed in the forum's window.", allowed)
            yield _family("quota_left_requests{forum}", "Requests left in this window.", left)
            yield _family("queue_depth{queue}", "Entries in a stream or due set.", beat.depths.items())

    def _work(self) -> Iterator[Metric]:
        ledger = self._ledger
        for count in ("ingested", "forecast", "settled"):
            rows = monitoring.item_counts(ledger, count)
            yield _family(f"{count}_total{{community,kind}}", f"Items {count}.", rows)
        # A gauge, since a counter's first appearance is no increase and would raise no alert.
        recent = (gap for gap in intake.gaps(ledger) if gap.until > self._now - DAY)
        gaps = Counter((gap.community, gap.kind, gap.cause) for gap in recent)
        missed = [(*labels, number) for labels, number in gaps.items()]
        yield _family("gaps{community,kind,cause}", "Stretches with missed items, in the last day.", missed)
        actions = monitoring.action_counts(ledger)
        yield _family("actions{community,channel,status}", "Actions on record.", actions)
        failed = monitoring.failed_actions(ledger, since=self._now - _FAILURES_SHOWN_S)
        yield _family(
            "failed_actions{community,channel}", "Actions that failed in the last two hours.", failed
        )

    def _models(self) -> Iterator[Metric]:
        ages, aucs = [], []
        for card in registry.cards(self._ledger, status="champion"):
            ages.append((card.community, card.stage, self._now - card.trained_at))
            rows = compared(self._ledger, card.community, card.stage, latest=_LATEST_FORECASTS)
            if (auc := metrics.auc(rows["popular"], rows["p_popular"])) is not None:
                aucs.append((card.community, card.stage, auc))
        yield _family("model_age_seconds{community,stage}", "Since the champion was trained.", ages)
        yield _family(
            "settled_auc{community,stage}", f"Of the last {_LATEST_FORECASTS} settled forecasts.", aucs
        )


def _family(signature: str, meaning: str, rows: Iterable[tuple[Any, ...]]) -> Metric:
    """The signature reads `name{label,label}`. Each row holds those labels and then a value."""
    name, _, labels = signature.rstrip("}").partition("{")
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"updraft_{name}", meaning, labels=labels.split(",") if labels else [])
    for *values, number in rows:
        family.add_metric(values, float(number))
    return family
