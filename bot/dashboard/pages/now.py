"""The items that are still gathering votes, ranked by forecast."""

from typing import Any, NamedTuple

from bot.dashboard.context import PageContext
from pipeline.clock import HOUR
from pipeline.engine import Engine
from pipeline.items import Item, Kind, ThreadForecast
from pipeline.ledger import browsing, items, registry
from pipeline.models.reasons import reasons_for
from pipeline.signals.definitions import TROUBLE

_ROWS = 25
_THREADS = 10
_FEWEST_COMMENTS = 3  # A stray comment on an old post does not make an active thread.
_ACTIVE_FOR_S = 3 * HOUR


class Ranking(NamedTuple):
    title: str
    kind: Kind
    outcome: browsing.Order
    claim: str  # Completes "by their chance of".


_RANKINGS = {
    "posts": Ranking("Posts", "post", "popular", "reaching the top 25% here"),
    "busy": Ranking("Busy threads", "post", "busy", "ending in the top 5% by comments"),
    "comments": Ranking("Comments", "comment", "popular", "reaching the top 25% here"),
    "trouble": Ranking(TROUBLE.title, "comment", "buried", "ending at 0 points or fewer"),
}


class ActiveThread(NamedTuple):
    post: Item
    recent_comments: int
    forecast: ThreadForecast


def active_threads(ctx: PageContext, engine: Engine | None) -> list[ActiveThread]:
    """Return the threads of any age that are drawing comments now. Call it on the engine's thread."""
    if engine is None or ctx.query.get("show") != "busy":
        return []
    recent = browsing.active_threads(ctx.ledger, ctx.community, since=ctx.now - _ACTIVE_FOR_S, most=_THREADS)
    threads = []
    for post in items.find(ctx.ledger, recent).values():
        forecast = engine.thread_forecast(post, ctx.now) if post.community == ctx.community else None
        if forecast and forecast.comments_so_far >= _FEWEST_COMMENTS:
            threads.append(ActiveThread(post, recent[post.name], forecast))
    return sorted(threads, key=lambda thread: (-thread.forecast.p_busy, -thread.recent_comments))


def page(ctx: PageContext, threads: list[ActiveThread]) -> dict[str, Any]:
    show = ctx.choice("show", list(_RANKINGS))
    ranking = _RANKINGS[show]
    since = ctx.now - ctx.config.forecast.settle_after_s
    entries = browsing.ranked(
        ctx.ledger, ctx.community, ranking.kind, ranking.outcome, since=since, most=_ROWS
    )
    # An active thread's forecast is newer than its post's recorded one, so the post is not listed again.
    active = {thread.post.name for thread in threads}
    read, settled = browsing.kind_totals(ctx.ledger, ctx.community, ranking.kind)
    return {
        "tabs": [(name, each.title) for name, each in _RANKINGS.items()],
        "show": show,
        "ranking": ranking,
        "threads": threads,
        "active_for_s": _ACTIVE_FOR_S,
        "rows": [
            (entry, reasons_for(ctx.ledger, ctx.models, entry.forecast, outcome=ranking.outcome)[:3])
            for entry in entries
            if entry.item.name not in active
        ],
        "has_model": registry.champion(ctx.ledger, ctx.community, ranking.kind) is not None,
        "read": read,
        "settled": settled,
    }
