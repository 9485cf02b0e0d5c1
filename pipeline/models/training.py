"""Training a challenger, and trying it against the champion on recent items that neither has seen."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from pipeline import metrics
from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.features.group import Array
from pipeline.features.topics import find_topics
from pipeline.ledger import Ledger, items
from pipeline.models import registry
from pipeline.models.examples import Examples
from pipeline.models.fitting import fit
from pipeline.models.model import Model
from pipeline.models.registry import Card, Job, Trial
from pipeline.models.schedule import FEWEST_ROWS, FEWEST_TRIAL_ROWS, MOST_ROWS
from pipeline.models.shelf import Shelf
from pipeline.settings import ForecastSettings

TRIAL_SHARE = 0.06  # The newest examples are also the most useful to learn from, so the trial is small.
MOST_TRIAL_ROWS = 2000
AUC_TOLERANCE = 0.01  # A challenger this close to the champion wins on being fresher.

SMALL_ROWS = 3000  # Below this, other communities' examples are tried as well.
BORROWED_ROWS = 12_000
BORROWED_WEIGHT = 0.3

TOPIC_ITEMS = 2000
TOPICS_LAST_S = 90 * DAY


class TooFewExamplesError(UpdraftError):
    """There is not enough that has settled for a fair training."""


def train(ledger: Ledger, job: Job, settings: ForecastSettings) -> Card:
    """Train a challenger, put it in service if it earns its place, and file its card."""
    reigning = registry.champion(ledger, job.community, job.stage)
    champion = Shelf(ledger).named(reigning.name) if reigning else None
    examples = Examples.latest(ledger, job.community, job.stage, MOST_ROWS)
    past, trial = _split(examples, job, unseen_after=reigning.through if reigning else 0)
    rivals = {
        recipe: fit(rows, trial, weights, of_comments=job.stage == "comment")
        for recipe, rows, weights in _recipes(ledger, job, past, settings)
    }
    tried = {recipe: _try("this model", model, trial) for recipe, model in rivals.items()}
    recipe = max(tried, key=lambda recipe: tried[recipe].auc or 0)
    defence = _try(reigning.name, champion, trial) if reigning and champion else None
    objection = _objection(tried[recipe], defence, trial)
    card = Card(
        community=job.community,
        stage=job.stage,
        trained_at=job.now,
        cause=job.cause,
        status="refused" if objection else "champion",
        note=objection or ("held up against the champion" if defence else "better than guessing"),
        recipe=recipe,
        rows=len(past),
        trial_rows=len(trial),
        first=float(examples.outcomes["created"][0]),
        through=float(examples.outcomes["created"][-1]),
        trials=tuple(filter(None, [tried[recipe], defence, _guess(past, trial)])),
    )
    artefact = None if objection else _with_topics(rivals[recipe], champion, ledger, job).to_bytes()
    return registry.file(ledger, card, artefact)


def _split(examples: Examples, job: Job, unseen_after: float) -> tuple[Examples, Examples]:
    """Set the newest examples aside for the trial. The rows of one item stay on one side."""
    created = examples.outcomes["created"]
    if len(examples) < FEWEST_ROWS:
        raise TooFewExamplesError(
            f"{job.community}/{job.stage} has {len(examples)} settled examples; training needs {FEWEST_ROWS}."
        )
    unseen = int(np.sum(created > unseen_after))
    if unseen < FEWEST_TRIAL_ROWS:
        raise TooFewExamplesError(
            f"{job.community}/{job.stage} has {unseen} settled examples that the champion has not seen; "
            f"a fair trial needs {FEWEST_TRIAL_ROWS}."
        )
    size = min(unseen, MOST_TRIAL_ROWS, max(FEWEST_TRIAL_ROWS, int(TRIAL_SHARE * len(examples))))
    if job.cause == "slipped":  # The challenger must see some of what has changed.
        size = max(FEWEST_TRIAL_ROWS, min(size, unseen // 2))
    cut = int(np.searchsorted(created, created[-size])) or len(examples) - size
    return examples[:cut], examples[cut:]


def _recipes(
    ledger: Ledger, job: Job, past: Examples, settings: ForecastSettings
) -> Iterator[tuple[str, Examples, Array]]:
    """The ways worth trying to choose and weigh examples. The trial picks among them."""
    own = np.linspace(0.6, 1.4, len(past))  # Newer examples count for more.
    yield "own history", past, own
    if job.cause == "slipped":
        recent = past[-max(FEWEST_ROWS, len(past) // 8) :]
        yield "recent history", recent, np.linspace(0.2, 1.8, len(recent))
    others = [name for name in items.communities(ledger) if name != job.community]
    if settings.borrow and others and len(past) < SMALL_ROWS:
        pooled = past
        for lender in others:
            if lent := Examples.latest(ledger, lender, job.stage, BORROWED_ROWS // len(others) + 1):
                pooled = pooled.after(lent)
        if borrowed := len(pooled) - len(past):
            yield "own and borrowed history", pooled, np.append(np.full(borrowed, BORROWED_WEIGHT), own)


def _score(name: str, trial: Examples, chances: Array) -> Trial:
    result = metrics.probabilities(trial.outcomes["popular"], chances)
    return Trial(name, result.auc, result.average_precision, result.brier)


def _try(name: str, model: Model, trial: Examples) -> Trial:
    return _score(name, trial, model.forecast(trial.columns).p_popular)


def _guess(past: Examples, trial: Examples) -> Trial:
    return _score("the usual rate", trial, np.full(len(trial), past.outcomes["popular"].mean()))


def _objection(challenger: Trial, champion: Trial | None, trial: Examples) -> str | None:
    if challenger.auc is None or challenger.auc < 0.5 + 1.64 * metrics.auc_error(trial.outcomes["popular"]):
        return "not clearly better than guessing"
    if champion and champion.auc and challenger.auc < champion.auc - AUC_TOLERANCE:
        return "worse than the champion"
    return None


def _with_topics(model: Model, champion: Model | None, ledger: Ledger, job: Job) -> Model:
    """Topics change slowly, so the champion's are handed on until they are old."""
    if champion and champion.topics is not None and job.now - champion.topics_at < TOPICS_LAST_S:
        return replace(model, topics=champion.topics, topics_at=champion.topics_at)
    if job.stage != "post":
        return model
    topics = find_topics(items.latest(ledger, job.community, "post", TOPIC_ITEMS))
    return replace(model, topics=topics, topics_at=job.now)
