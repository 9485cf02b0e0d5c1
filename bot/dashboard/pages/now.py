"""The items that are still gathering votes, ranked by forecast."""

from typing import Any

from bot.dashboard.context import PageContext
from pipeline.items import Kind
from pipeline.ledger import browsing, registry
from pipeline.ledger.tally import tally
from pipeline.models.reasons import reasons_for

_ROWS = 25
_LISTS: dict[str, tuple[Kind, browsing.Order]] = {
    "posts": ("post", "popular"),
    "comments": ("comment", "popular"),
    "trouble": ("comment", "buried"),
}


def page(ctx: PageContext) -> dict[str, Any]:
    show = ctx.choice("show", list(_LISTS))
    kind, order = _LISTS[show]
    since = ctx.now - ctx.config.forecast.settle_after_s
    entries = browsing.ranked(ctx.ledger, ctx.community, kind, order, since=since, most=_ROWS)
    buried = order == "buried"
    return {
        "show": show,
        "kind": kind,
        "buried": buried,
        "rows": [
            (entry, reasons_for(ctx.ledger, ctx.models, entry.forecast, buried=buried)[:3])
            for entry in entries
        ],
        "has_model": registry.champion(ctx.ledger, ctx.community, kind) is not None,
        "tally": tally(ctx.ledger, ctx.community),
    }
