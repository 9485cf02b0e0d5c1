"""Every action taken or withheld, and why."""

import sys
from typing import Any

from bot.dashboard.visit import Visit
from pipeline.ledger import actions, items

_ROWS = 50


def page(visit: Visit) -> dict[str, Any]:
    status = visit.choice("status", ["", "done", "withheld", "failed", "intended"])
    before = int(visit.number("before", 1, 2**53) or sys.maxsize)
    found = actions.page(visit.ledger, visit.community, status, before=before, most=_ROWS + 1)
    return {
        "status": status,
        "actions": found[:_ROWS],
        "subjects": items.find(visit.ledger, {action.name for action in found}),
        "older": found[_ROWS - 1].id if len(found) > _ROWS else None,
    }
