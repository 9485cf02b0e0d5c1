"""Every action taken or withheld, and why."""

import sys
from typing import Any

from bot.dashboard.context import PageContext
from pipeline.ledger import actions, items

_ROWS = 50


def page(ctx: PageContext) -> dict[str, Any]:
    status = ctx.choice("status", ["", "done", "withheld", "failed", "intended"])
    before = int(ctx.number("before", 1, 2**53) or sys.maxsize)
    found = actions.page(ctx.ledger, ctx.community, status, before=before, most=_ROWS + 1)
    return {
        "status": status,
        "actions": found[:_ROWS],
        "subjects": items.find(ctx.ledger, {action.name for action in found}),
        "older": found[_ROWS - 1].id if len(found) > _ROWS else None,
    }
