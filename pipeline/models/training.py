"""A training: fit challengers to different examples, and put the best in service if it passes its trial.

`train` takes three steps. The middle one does all the work and needs no ledger, so it can run elsewhere.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.features.groups.topics import find_topics
from pipeline.items import Item
from pipeline.ledger import Ledger, communities, items, registry
from pipeline.ledger.examples import MAX_ROWS, Examples
from pipeline.ledger.registry import ModelCard, TrainingJob, TrialResult
from pipeline.models import correction
from pipeline.models.cache import ModelCache
from pipeline.models.fitting import (
    MIN_ITEMS,
    fit,
    is_worse_than_guessing,
    min_items,
    reason_to_refuse,
    split,
    trial_result,
)
from pipeline.models.model import Model, NetworkModel
from pipeline.settings import ForecastSettings

BORROW_BELOW_ITEMS = 750  # With more of its own, a community gains nothing from the others' examples.
BORROWED_ROWS = 1200
BORROWED_WEIGHT = 0.3  # A community's own examples average 1.
# A community that has moved has much the same members as before, so it borrows more, and for longer.
INHERIT_BELOW_ITEMS = 5000
INHERITED_ROWS = 10_000
INHERITED_WEIGHT = 0.5

TOPIC_POSTS = 2000  # How many recent posts LDA reads.
TOPICS_LIFETIME_S = 90 * DAY


class Recipe(NamedTuple):
    """One way to choose and weigh the examples that a challenger learns from."""

    name: str
    examples: Examples
    weights: Array
    warm_start: bool = False
    lenders: tuple[str, ...] = ()


class Plan(NamedTuple):
    """All that a training needs from the ledger."""

    job: TrainingJob
    champion_card: ModelCard | None
    champion: Model | None
    past: Examples
    trial: Examples
    recipes: list[Recipe]
    replay_end: float
    topic_posts: list[Item] | None  # None if no new topics are needed.


class Result(NamedTuple):
    card: ModelCard
    artefact: bytes | None  # None if it was refused.
    champion_card: ModelCard | None  # The one that it was tried against.
    champion_misleads: bool


def train(ledger: Ledger, job: TrainingJob, settings: ForecastSettings) -> ModelCard:
    """Train a challenger, put it in service if it passes, and return its card.

    Raises TooFewExamplesError if too little has settled.
    """
    return conclude(ledger, run(prepare(ledger, job, settings)))


def prepare(ledger: Ledger, job: TrainingJob, settings: ForecastSettings) -> Plan:
    """Read what a training needs. Raises TooFewExamplesError if too little has settled."""
    card = registry.champion(ledger, job.community, job.stage)
    champion = ModelCache(ledger).named(card.name) if card else None
    limit = correction.MAX_ROWS if job.stage == "reading" else MAX_ROWS
    examples = Examples.latest(ledger, job.community, job.stage, limit)
    past, trial = split(examples, job, card, min_items(ledger, job.community, job.stage, settings))
    replay_end = communities.replay_end(ledger, job.community)
    recipes = [*_own_recipes(job, past, replay_end), *_borrowing_recipes(ledger, job, past, settings)]
    # Topics change slowly, so the champion's are reused until they are old.
    has_topics = champion and champion.topics is not None and job.now - champion.topics_at < TOPICS_LIFETIME_S
    topic_posts = None
    if job.stage == "post" and not has_topics:
        topic_posts = items.latest(ledger, job.community, "post", TOPIC_POSTS)
    return Plan(job, card, champion, past, trial, recipes, replay_end, topic_posts)


def run(plan: Plan) -> Result:
    """Fit a challenger for each recipe, and judge the best. The same plan always gives the same result."""
    job, trial = plan.job, plan.trial

    def result_of(name: str, model: Model) -> TrialResult:
        return trial_result(name, trial, model.predict(trial.columns).p_popular)

    challengers = [_fit(plan, recipe) for recipe in plan.recipes]
    results = [result_of("this model", challenger) for challenger in challengers]
    best = int(np.argmax([result.auc or 0 for result in results]))
    recipe, champion_result, inherited = plan.recipes[best], None, set()
    if plan.champion_card and plan.champion:
        champion_result = result_of(plan.champion_card.name, plan.champion)
        if recipe.warm_start:
            inherited = set(plan.champion_card.borrowed_from)
    guess = trial_result("the usual rate", trial, np.full(len(trial), plan.past.outcomes["popular"].mean()))

    refusal = reason_to_refuse(results[best], champion_result, trial)
    passed = "held up against the champion" if champion_result else "better than guessing"
    card = ModelCard(
        community=job.community,
        stage=job.stage,
        trained_at=job.now,
        cause=job.cause,
        status="refused" if refusal else "champion",
        note=refusal or passed,
        recipe=recipe.name,
        rows=len(plan.past),
        trial_rows=len(trial),
        items=int(np.sum(plan.past.times > plan.replay_end)),
        first=float(plan.past.times[0]),
        through=float(trial.times[-1]),
        trials=tuple(filter(None, [results[best], champion_result, guess])),
        borrowed_from=tuple(sorted(inherited.union(recipe.lenders))),
    )
    artefact = None if refusal else _with_topics(challengers[best], plan).to_bytes()
    misleads = champion_result is not None and is_worse_than_guessing(champion_result, trial)
    return Result(card, artefact, plan.champion_card, misleads)


def conclude(ledger: Ledger, result: Result) -> ModelCard:
    """Record a training's result, and return its card."""
    card, artefact = result.card, result.artefact
    with ledger.transaction():
        if registry.champion(ledger, card.community, card.stage) != result.champion_card:
            card = replace(card, status="refused", note="the champion was changed during the training")
        elif not set(card.borrowed_from) <= {*items.communities(ledger), registry.EVERY_COMMUNITY}:
            card = replace(
                card, status="refused", note="it borrowed from a community that has been forgotten"
            )
        elif card.status == "refused" and result.champion_misleads:
            registry.withdraw(ledger, card.community, card.stage, "rejected")
            note = f"{card.note}; the champion was withdrawn too, as clearly worse than guessing"
            card = replace(card, note=note)
        return registry.add(ledger, card, artefact if card.status == "champion" else None)


def _fit(plan: Plan, recipe: Recipe) -> Model:
    if plan.job.stage == "reading":
        return correction.fit_correction(recipe.examples, plan.trial, recipe.weights)
    start = plan.champion if recipe.warm_start and isinstance(plan.champion, NetworkModel) else None
    return fit(
        recipe.examples, plan.trial, recipe.weights, of_comments=plan.job.stage == "comment", start=start
    )


def _recency_weights(examples: Examples) -> Array:
    return np.linspace(0.4, 1.6, len(examples))


def _may_start_warm(job: TrainingJob) -> bool:
    """A warm start suits more of the same, and not a champion that is in doubt."""
    return job.stage != "reading" and job.cause in ("schedule", "growth")


def _own_recipes(job: TrainingJob, past: Examples, replay_end: float) -> Iterator[Recipe]:
    yield Recipe("own history", past, _recency_weights(past), _may_start_warm(job))

    if job.cause == "slipped":
        newest_times = past.times[-max(MIN_ITEMS, len(past.times) // 8) :]
        recent = past.since(newest_times[0])
        yield Recipe("recent history", recent, np.linspace(0.2, 1.8, len(recent)))

    # A dump may be years old, and its readings seldom have votes.
    live = past.since(replay_end)
    if replay_end and len(live.times) >= MIN_ITEMS / 2:
        yield Recipe("history since the replay", live, np.ones(len(live)))


def _borrowing_recipes(
    ledger: Ledger, job: TrainingJob, past: Examples, settings: ForecastSettings
) -> Iterator[Recipe]:
    def borrowing(name: str, lenders: list[str], rows: int, weight: float) -> Iterator[Recipe]:
        pooled, used = past, []
        for lender in lenders:
            if lent := Examples.latest(ledger, lender, job.stage, rows // len(lenders) + 1):
                pooled = pooled.preceded_by(lent)
                used.append(lender)
        if used:
            weights = np.append(np.full(len(pooled) - len(past), weight), _recency_weights(past))
            yield Recipe(name, pooled, weights, _may_start_warm(job), tuple(used))

    former = settings.former_name(job.community)
    if former and len(past.times) < INHERIT_BELOW_ITEMS:
        yield from borrowing(
            "its history before and after moving", [former], INHERITED_ROWS, INHERITED_WEIGHT
        )
    if settings.borrow and len(past.times) < BORROW_BELOW_ITEMS:
        others = [name for name in items.communities(ledger) if name != job.community]
        yield from borrowing("own and borrowed history", others, BORROWED_ROWS, BORROWED_WEIGHT)


def _with_topics(model: Model, plan: Plan) -> Model:
    if plan.topic_posts is not None:
        return replace(model, topics=find_topics(plan.topic_posts), topics_at=plan.job.now)
    if plan.champion:
        return replace(model, topics=plan.champion.topics, topics_at=plan.champion.topics_at)
    return model
