"""Whether the daemon is keeping up. A moderator sees only what concerns their own communities."""

import time
from typing import Any

from bot.daemon.health import health_report
from bot.dashboard.context import PageContext
from pipeline.ledger import registry
from pipeline.ledger.tally import tally


def page(ctx: PageContext) -> dict[str, Any]:
    now = ctx.clock.now() if ctx.clock else time.time()  # A daemon may be running in another process.
    report, viewer = health_report(ctx.ledger, now), ctx.viewer
    heartbeat = report.heartbeat if report.lag_s is not None else None
    listings = [each for each in heartbeat.listings if viewer.may_open(each.community)] if heartbeat else []
    return {
        "now": now,
        "report": report,
        "heartbeat": heartbeat,
        "listings": listings,
        # A general fault's text can name any community, or the operator's servers and folders.
        "faults": [fault for fault in report.faults if viewer.may_open(fault.community)],
        "gaps": [gap for gap in report.gaps if viewer.may_open(gap.community)],
        "tally": tally(ctx.ledger, ctx.community),
        "models": registry.cards(ctx.ledger, ctx.community, status="champion"),
    }
