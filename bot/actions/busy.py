"""A busy thread's figures, and their wording."""

from pipeline.engine import Engine
from pipeline.formatting import count, span
from pipeline.items import Forecast, Item, ThreadForecast
from pipeline.ledger import signals

_FEWEST_FOR_A_SHARE = 5  # Comments. A share of fewer says nothing.
_FEWEST_TO_COME = 3  # Comments.
_LEAST_GROWTH = 0.25  # The comments to come, as a share of those so far.


def has_more_to_come(thread: ThreadForecast) -> bool:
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
    # A reading has no count in a replay without votes, and the bot sees no comments with `comments = false`.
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
