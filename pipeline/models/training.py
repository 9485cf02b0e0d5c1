"""A training: fit challengers to different examples, and put the best in service if it passes its trial."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.features.groups.topics import find_topics
from pipeline.ledger import Ledger, communities, items, registry
from pipeline.ledger.examples import MAX_ROWS, Examples
from pipeline.ledger.registry import ModelCard, TrainingJob, TrialResult
from pipeline.models.cache import ModelCache
from pipeline.models.fitting import (
    MIN_ITEMS,
    fit,
    is_worse_than_guessing,
    reason_to_refuse,
    split,
    trial_result,
)
from pipeline.models.model import Model
from pipeline.settings import ForecastSettings

BORROW_BELOW_ITEMS = 750  # With more of its own, a community gains nothing from the others' examples.
BORROWED_ROWS = 1200
BORROWED_WEIGHT = 0.3  # A community's own examples average 1.

TOPIC_POSTS = 2000  # How many recent posts LDA reads.
TOPICS_LIFETIME_S = 90 * DAY


class _Recipe(NamedTuple):
    """One way to choose and weigh the examples that a challenger learns from."""

    name: str
    examples: Examples
    weights: Array
    warm_start: bool = False
    lenders: tuple[str, ...] = ()


def train(ledger: Ledger, job: TrainingJob, settings: ForecastSettings) -> ModelCard:
    """Train a challenger, put it in service if it passes, and return its card.

    Raises TooFewExamplesError if too little has settled.
    """
    champion_card = registry.champion(ledger, job.community, job.stage)
    champion = ModelCache(ledger).named(champion_card.name) if champion_card else None
    examples = Examples.latest(ledger, job.community, job.stage, MAX_ROWS)
    past, trial = split(examples, job, champion_card)
    replay_end = communities.replay_end(ledger, job.community)

    def result_of(name: str, model: Model) -> TrialResult:
        return trial_result(name, trial, model.predict(trial.columns).p_popular)

    candidates = []
    for recipe in _recipes(ledger, job, past, settings, replay_end):
        start = champion if recipe.warm_start else None
        model = fit(recipe.examples, trial, recipe.weights, of_comments=job.stage == "comment", start=start)
        candidates.append((result_of("this model", model), model, recipe))
    result, challenger, recipe = max(candidates, key=lambda candidate: candidate[0].auc or 0)
    champion_result = result_of(champion_card.name, champion) if champion_card and champion else None
    guess = trial_result("the usual rate", trial, np.full(len(trial), past.outcomes["popular"].mean()))

    inherited = champion_card.borrowed_from if champion_card and recipe.warm_start else ()

    refusal = reason_to_refuse(result, champion_result, trial)
    artefact = None if refusal else _with_topics(challenger, champion, ledger, job).to_bytes()
    with ledger.transaction():
        if registry.champion(ledger, job.community, job.stage) != champion_card:
            refusal, artefact = "the champion was changed during the training", None
        elif refusal and champion_result and is_worse_than_guessing(champion_result, trial):
            registry.withdraw(ledger, job.community, job.stage, "rejected")
            refusal += "; the champion was withdrawn too, as clearly worse than guessing"
        passed = "held up against the champion" if champion_result else "better than guessing"
        card = ModelCard(
            community=job.community,
            stage=job.stage,
            trained_at=job.now,
            cause=job.cause,
            status="refused" if refusal else "champion",
            note=refusal or passed,
            recipe=recipe.name,
            rows=len(past),
            trial_rows=len(trial),
            items=int(np.sum(past.times > replay_end)),
            first=float(examples.times[0]),
            through=float(examples.times[-1]),
            trials=tuple(filter(None, [result, champion_result, guess])),
            borrowed_from=tuple(sorted({*recipe.lenders, *inherited})),
        )
        return registry.add(ledger, card, artefact)


def _recipes(
    ledger: Ledger, job: TrainingJob, past: Examples, settings: ForecastSettings, replay_end: float
) -> Iterator[_Recipe]:
    """Yield the recipes worth trying. The trial picks among them."""
    # A warm start suits more of the same: not a champion that is in doubt, nor different examples.
    warm_start = job.cause in ("schedule", "growth")
    recency = np.linspace(0.4, 1.6, len(past))
    yield _Recipe("own history", past, recency, warm_start)

    if job.cause == "slipped":
        newest_times = past.times[-max(MIN_ITEMS, len(past.times) // 8) :]
        recent = past.since(newest_times[0])
        yield _Recipe("recent history", recent, np.linspace(0.2, 1.8, len(recent)))

    # A dump may be years old, and its readings seldom have votes.
    live = past.since(replay_end)
    if replay_end and len(live.times) >= MIN_ITEMS / 2:
        yield _Recipe("history since the replay", live, np.ones(len(live)))

    if settings.borrow and len(past.times) < BORROW_BELOW_ITEMS:
        others = [name for name in items.communities(ledger) if name != job.community]
        pooled, lenders = past, []
        for lender in others:
            if lent := Examples.latest(ledger, lender, job.stage, BORROWED_ROWS // len(others) + 1):
                pooled = pooled.preceded_by(lent)
                lenders.append(lender)
        if lenders:
            weights = np.append(np.full(len(pooled) - len(past), BORROWED_WEIGHT), recency)
            yield _Recipe("own and borrowed history", pooled, weights, warm_start, tuple(lenders))


def _with_topics(model: Model, champion: Model | None, ledger: Ledger, job: TrainingJob) -> Model:
    """Give a post model its topics. They change slowly, so the champion's are reused until they are old."""
    if job.stage != "post":
        return model
    if champion and champion.topics is not None and job.now - champion.topics_at < TOPICS_LIFETIME_S:
        return replace(model, topics=champion.topics, topics_at=champion.topics_at)
    topics = find_topics(items.latest(ledger, job.community, "post", TOPIC_POSTS))
    return replace(model, topics=topics, topics_at=job.now)
