"""A busy thread's figures, and their wording."""

from pipeline.engine import Engine
from pipeline.items import Forecast, Item, ThreadForecast
from pipeline.ledger import signals
from pipeline.models.reasons import span
from pipeline.wording import count

_FEWEST_FOR_A_SHARE = 5  # Comments. A share of fewer says nothing.


def activity(thread: ThreadForecast) -> str:
    """Return a clause such as "91 comments in 110 minutes, and about 40 more expected in the next hour"."""
    more = f"about {thread.more_expected:,.0f} more expected in the next {span(thread.until - thread.at)}"
    if round(thread.more_expected) < 1:
        more = "few more expected"
    so_far = f"{count(thread.comments_so_far, 'comment')} in {span(thread.at - thread.comments_since)}"
    if thread.revived:
        so_far = f"active again after a quiet spell, with {so_far}"
    elif not thread.comments_so_far:
        so_far = "no comments yet"
    clause = f"{so_far}, and {more}"
    if thread.newcomer_share is not None and thread.comments_so_far >= _FEWEST_FOR_A_SHARE:
        clause += f". Newcomers to the community wrote {thread.newcomer_share:.0%} of them"
    return clause


def thread_at_reading(engine: Engine, post: Item, forecast: Forecast) -> ThreadForecast:
    """Return a thread's figures as of one of its post's forecasts."""
    at = post.created + forecast.age_s
    so_far = signals.comments_at(engine.ledger, post.name, forecast.age_s)
    watched = engine.thread_forecast(post, at)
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
