"""Whether the daemon is keeping up."""

import time
from typing import Any

from bot.daemon.health import health_report
from bot.dashboard.visit import Visit
from pipeline.ledger.tally import tally
from pipeline.models import registry


def page(visit: Visit) -> dict[str, Any]:
    now = visit.clock.now() if visit.clock else time.time()  # A daemon may be running in another process.
    return {
        "now": now,
        "vitals": health_report(visit.ledger, now),
        "tally": tally(visit.ledger),
        "models": registry.cards(visit.ledger, visit.community, status="champion"),
    }
