"""The forecasts that can raise a busy alert, and the wording of their figures."""

from collections.abc import Sequence

from pipeline.engine import Engine
from pipeline.formatting import count, span
from pipeline.items import Forecast, Item, ThreadForecast
from pipeline.ledger import items, signals
from pipeline.signals.definitions import BUSY

_FEWEST_FOR_A_SHARE = 5  # Comments. A share of fewer says nothing.
_FEWEST_TO_COME = 3  # Comments.
_LEAST_GROWTH = 0.25  # The comments to come, as a share of those so far.


def candidates(
    engine: Engine, pairs: Sequence[tuple[Item, Forecast]], threads: Sequence[ThreadForecast]
) -> list[tuple[Item, ThreadForecast]]:
    """Return the forecasts that would raise an alert at the lowest threshold, each with its post.

    `pairs` were made at posting and at readings, and `threads` as comments arrived.
    """
    likely = [thread for thread in threads if thread.p_busy >= BUSY.floor]
    posts = items.find(engine.ledger, {thread.name for thread in likely}) if likely else {}
    found = [(posts[thread.name], thread) for thread in likely if thread.name in posts]
    found += [
        (post, thread_at_reading(engine, post, forecast))
        for post, forecast in pairs
        if (forecast.p_busy or 0) >= BUSY.floor
    ]
    return [(post, thread) for post, thread in found if _has_more_to_come(thread)]


def record_chances(
    engine: Engine, pairs: Sequence[tuple[Item, Forecast]], found: Sequence[tuple[Item, ThreadForecast]]
) -> None:
    """Add the new posts among `pairs`, and the candidates `found`, to the history that sets the threshold.

    Revivals are left out, because nothing tells whether an alert on one was right.
    """
    new_posts = [item for item, forecast in pairs if item.kind == "post" and forecast.age_s == 0]
    chances = [(post.name, 0.0, 0.0) for post in new_posts]
    chances += [
        (post.name, thread.at - post.created, thread.p_busy) for post, thread in found if not thread.revived
    ]
    signals.record_busy_chances(engine.ledger, chances)


def _has_more_to_come(thread: ThreadForecast) -> bool:
    """Return whether an alert would still be of use. It is of none once the thread is over."""
    return thread.more_expected >= max(_FEWEST_TO_COME, _LEAST_GROWTH * thread.comments_so_far)


def activity(thread: ThreadForecast, retention_days: int) -> str:
    """Return a clause such as "91 comments in 2 hours, and about 40 more expected in the next 22 hours"."""
    when = f"expected in the next {span(thread.until - thread.at)}"
    if not thread.comments_so_far:
        return f"about {count(thread.more_expected, 'comment')} {when}"
    so_far = f"{count(thread.comments_so_far, 'comment')} in {span(thread.at - thread.comments_since)}"
    clause = f"{so_far}, and about {thread.more_expected:,} more {when}"
    if thread.revived:
        clause = f"active again after a quiet spell, with {clause}"
    if thread.newcomer_share is not None and thread.comments_so_far >= _FEWEST_FOR_A_SHARE:
        # The bot remembers a name no longer than that, so it cannot tell them from true newcomers.
        newcomers = f"People not seen here in the last {count(retention_days, 'day')}"
        clause += f". {newcomers} wrote {thread.newcomer_share:.0%} of those so far"
    return clause


def thread_at_reading(engine: Engine, post: Item, forecast: Forecast) -> ThreadForecast:
    """Return a thread's figures as of one of its post's forecasts."""
    at = post.created + forecast.age_s
    watched = engine.thread_forecast(post, at)
    # With `comments = false` the bot sees no comments, and only the reading has their number.
    counted = signals.comments_at(engine.ledger, post.name, forecast.age_s)
    so_far = max(counted, watched.comments_so_far if watched else 0)
    return ThreadForecast(
        name=post.name,
        community=post.community,
        at=at,
        p_busy=forecast.p_busy or 0,
        comments_so_far=so_far,
        comments_since=post.created,
        more_expected=max(0, round(forecast.comments or 0) - so_far),
        until=post.created + engine.settings.settle_after_s,
        newcomer_share=watched.newcomer_share if watched else None,
        revived=False,
    )
