"""Forecasts of titles that have not been posted, side by side."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from bot.dashboard.context import PageContext
from pipeline.drafts import draft
from pipeline.engine import Engine, Explanation
from pipeline.errors import UpdraftError
from pipeline.evidence import Evidence, evidence_for
from pipeline.ledger import registry

_MOST_DRAFTS = 5


@dataclass(frozen=True)
class DraftResult:
    title: str
    url: str
    explanation: Explanation | None = None
    evidence: Evidence | None = None
    problem: str = ""  # Why there is no explanation.


def requested(ctx: PageContext) -> list[tuple[str, str]]:
    """Return the title and link of each draft in the address, newest first."""
    pairs = zip_longest(ctx.query.getall("title", []), ctx.query.getall("url", []), fillvalue="")
    distinct = dict.fromkeys((title.strip(), url.strip()) for title, url in pairs if title.strip())
    return list(distinct)[:_MOST_DRAFTS]


def try_draft(engine: Engine | None, community: str, title: str, url: str, now: float) -> DraftResult:
    """Forecast a draft, and record nothing. Call it on the engine's thread."""
    if engine is None:
        return DraftResult(title, url, problem="Drafts work only in the communities that the bot follows.")
    learning = "Updraft is still learning about posts here, so it cannot forecast a draft yet."
    if registry.champion(engine.ledger, community, "post") is None:
        return DraftResult(title, url, problem=learning)
    try:
        post = draft(engine.ledger, community, title, url=url, now=now)
    except UpdraftError as error:
        return DraftResult(title, url, problem=str(error))
    explanation = engine.explain(post)
    if explanation is None:
        return DraftResult(title, url, problem=learning)
    return DraftResult(title, url, explanation, evidence_for(engine, post, "popular"))


def page(_: PageContext, results: list[DraftResult]) -> dict[str, Any]:
    return {
        "latest": results[0] if results else None,
        "forecast_drafts": [result for result in results if result.explanation],
    }
