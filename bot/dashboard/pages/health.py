"""Whether the daemon is keeping up."""

import time
from typing import Any

from bot.daemon.health import health_report
from bot.dashboard.context import PageContext
from pipeline.ledger import registry
from pipeline.ledger.tally import tally


def page(ctx: PageContext) -> dict[str, Any]:
    now = ctx.clock.now() if ctx.clock else time.time()  # A daemon may be running in another process.
    return {
        "now": now,
        "report": health_report(ctx.ledger, now),
        "tally": tally(ctx.ledger),
        "models": registry.cards(ctx.ledger, ctx.community, status="champion"),
    }
