"""Every action that was taken or withheld, and why."""

from typing import Any

from bot.actions.withheld import ONLY_NOT_SENT
from bot.dashboard.action_rows import action_rows
from bot.dashboard.context import PageContext
from bot.forums import naming
from pipeline.ledger import actions, browsing
from pipeline.ledger.browsing import ActionFilter

_ROWS = 50
_TABS = {
    "": ("All", ActionFilter()),
    "done": ("Sent", ActionFilter(status="done")),
    "unsent": ("Would have sent", ActionFilter(status="withheld", whys=ONLY_NOT_SENT)),
    "withheld": ("Held back", ActionFilter(status="withheld", except_whys=ONLY_NOT_SENT)),
    "failed": ("Failed", ActionFilter(status="failed")),
    "intended": ("Waiting", ActionFilter(status="intended")),
}


def page(ctx: PageContext) -> dict[str, Any]:
    tab, search = ctx.choice("status", list(_TABS)), ctx.query.get("q", "").strip()
    found = None
    if search:
        found = browsing.search_acted_on(ctx.ledger, ctx.community, search, naming.linked_item(search))
    before = int(ctx.number("before", 1, 2**53) or 0)
    ids = browsing.action_ids(ctx.ledger, ctx.community, _TABS[tab][1], found, before=before, most=_ROWS + 1)
    listed = sorted(actions.by_ids(ctx.ledger, ids[:_ROWS]), key=lambda action: ids.index(action.id))
    return {
        "tabs": [(name, title) for name, (title, _) in _TABS.items()],
        "tab": tab,
        "search": search,
        "action_rows": action_rows(ctx, listed),
        "older": ids[_ROWS - 1] if len(ids) > _ROWS else None,
    }
