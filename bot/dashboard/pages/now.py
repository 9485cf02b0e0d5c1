"""The items that are still gathering votes, ranked by forecast."""

from typing import Any

from bot.dashboard.visit import Visit
from pipeline.items import Kind
from pipeline.ledger import browsing
from pipeline.ledger.tally import tally
from pipeline.models import registry
from pipeline.models.reasons import reasons_for

_ROWS = 25
_LISTS: dict[str, tuple[Kind, browsing.Order]] = {
    "posts": ("post", "popular"),
    "comments": ("comment", "popular"),
    "trouble": ("comment", "buried"),
}


def page(visit: Visit) -> dict[str, Any]:
    show = visit.choice("show", list(_LISTS))
    kind, order = _LISTS[show]
    since = visit.now - visit.config.forecast.settle_after_s
    entries = browsing.ranked(visit.ledger, visit.community, kind, order, since=since, most=_ROWS)
    buried = order == "buried"
    return {
        "show": show,
        "kind": kind,
        "buried": buried,
        "rows": [
            (entry, reasons_for(visit.ledger, visit.models, entry.forecast, buried=buried)[:3])
            for entry in entries
        ],
        "has_model": registry.champion(visit.ledger, visit.community, kind) is not None,
        "tally": tally(visit.ledger, visit.community),
    }
