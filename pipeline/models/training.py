"""Training challengers, and putting the best in service if it passes its trial."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.features.groups.topics import find_topics
from pipeline.ledger import Ledger, communities, items, registry
from pipeline.ledger.registry import ModelCard, TrainingJob, TrialResult
from pipeline.models.cache import ModelCache
from pipeline.models.examples import MOST_ROWS, Examples
from pipeline.models.fitting import FEWEST_ITEMS, fit, is_misleading, objection, score, split
from pipeline.models.model import Model
from pipeline.settings import ForecastSettings

OWN, BORROWED = "own history", "own and borrowed history"
SMALL_ITEMS = 750  # Below this, other communities' examples are tried as well.
BORROWED_ROWS = 1200
BORROWED_WEIGHT = 0.3

TOPIC_ITEMS = 2000
TOPICS_LAST_S = 90 * DAY


def train(ledger: Ledger, job: TrainingJob, settings: ForecastSettings) -> ModelCard:
    """Train a challenger, put it in service if it earns its place, and file its card."""
    reigning = registry.champion(ledger, job.community, job.stage)
    champion = ModelCache(ledger).named(reigning.name) if reigning else None
    examples = Examples.latest(ledger, job.community, job.stage, MOST_ROWS)
    past, trial = split(examples, job, reigning)
    replay_end = communities.replay_end(ledger, job.community)

    def tried(name: str, model: Model) -> TrialResult:
        return score(name, trial, model.forecast(trial.columns).p_popular)

    # A head start suits more of the same. Not where the champion is in doubt, or the examples differ.
    starts = {OWN: champion, BORROWED: champion} if job.cause in ("schedule", "growth") else {}
    rivals = {
        recipe: fit(rows, trial, weights, of_comments=job.stage == "comment", start=starts.get(recipe))
        for recipe, rows, weights in _recipes(ledger, job, past, settings, replay_end)
    }
    results = {recipe: tried("this model", model) for recipe, model in rivals.items()}
    recipe = max(results, key=lambda recipe: results[recipe].auc or 0)
    defence = tried(reigning.name, champion) if reigning and champion else None
    guess = score("the usual rate", trial, np.full(len(trial), past.outcomes["popular"].mean()))
    refusal = objection(results[recipe], defence, trial)
    artefact = None if refusal else _with_topics(rivals[recipe], champion, ledger, job).to_bytes()
    with ledger.transaction():
        if registry.champion(ledger, job.community, job.stage) != reigning:
            refusal, artefact = "the champion was changed during the training", None
        elif refusal and defence and is_misleading(defence, trial):
            registry.withdraw(ledger, job.community, job.stage, "rejected")
            refusal += "; the champion was withdrawn too, as clearly worse than guessing"
        card = ModelCard(
            community=job.community,
            stage=job.stage,
            trained_at=job.now,
            cause=job.cause,
            status="refused" if refusal else "champion",
            note=refusal or ("held up against the champion" if defence else "better than guessing"),
            recipe=recipe,
            rows=len(past),
            trial_rows=len(trial),
            items=int(np.sum(past.times > replay_end)),
            first=float(examples.times[0]),
            through=float(examples.times[-1]),
            trials=tuple(filter(None, [results[recipe], defence, guess])),
        )
        return registry.add(ledger, card, artefact)


def _recipes(
    ledger: Ledger, job: TrainingJob, past: Examples, settings: ForecastSettings, replay_end: float
) -> Iterator[tuple[str, Examples, Array]]:
    """The ways worth trying to choose and weigh examples. The trial picks among them."""
    own = np.linspace(0.4, 1.6, len(past))  # Newer examples count for more.
    yield OWN, past, own
    if job.cause == "slipped":
        recent = past.since(past.times[-max(FEWEST_ITEMS, len(past.times) // 8) :][0])
        yield "recent history", recent, np.linspace(0.2, 1.8, len(recent))
    # A dump may be years old, and its readings seldom have votes.
    if replay_end and len((live := past.since(replay_end)).times) >= FEWEST_ITEMS / 2:
        yield "history since the replay", live, np.ones(len(live))
    others = [name for name in items.communities(ledger) if name != job.community]
    if settings.borrow and others and len(past.times) < SMALL_ITEMS:
        pooled = past
        for lender in others:
            if lent := Examples.latest(ledger, lender, job.stage, BORROWED_ROWS // len(others) + 1):
                pooled = pooled.after(lent)
        if borrowed := len(pooled) - len(past):
            yield BORROWED, pooled, np.append(np.full(borrowed, BORROWED_WEIGHT), own)


def _with_topics(model: Model, champion: Model | None, ledger: Ledger, job: TrainingJob) -> Model:
    """Topics change slowly, so the champion's are handed on until they are old."""
    if job.stage != "post":
        return model
    if champion and champion.topics is not None and job.now - champion.topics_at < TOPICS_LAST_S:
        return replace(model, topics=champion.topics, topics_at=champion.topics_at)
    topics = find_topics(items.latest(ledger, job.community, "post", TOPIC_ITEMS))
    return replace(model, topics=topics, topics_at=job.now)
