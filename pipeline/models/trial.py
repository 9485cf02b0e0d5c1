"""The trial that a challenger must pass, on recent items that neither it nor the champion has seen."""

from math import sqrt

import numpy as np

from pipeline import metrics
from pipeline.errors import UpdraftError
from pipeline.features.group import Array
from pipeline.models.examples import Examples
from pipeline.models.registry import Card, Job, Trial

FEWEST_ITEMS = 200  # With fewer, a model would be a guess.
FEWEST_TRIAL_ITEMS, MOST_TRIAL_ITEMS = 60, 1000
# The newest items are also the most useful to learn from, so a trial is small. The first must prove more.
SHARE, FIRST_SHARE = 0.06, 0.25
AUC_TOLERANCE = 0.01  # A challenger this close to the champion wins on being fresher.
LIKELY, SURE = 1.64, 2.58  # Standard errors from guessing. Refused first models are tried again and again.


class TooFewExamplesError(UpdraftError):
    """There is not enough that has settled for a fair training."""


def split(examples: Examples, job: Job, champion: Card | None) -> tuple[Examples, Examples]:
    """What to learn from, and the newest items for the trial. The rows of one item stay on one side."""
    lane, times = f"{job.community}/{job.stage}", examples.times
    if len(times) < FEWEST_ITEMS:
        raise TooFewExamplesError(f"{lane} has {len(times)} settled items; training needs {FEWEST_ITEMS}.")
    unseen = int(np.sum(times > champion.through)) if champion else len(times)
    if unseen < FEWEST_TRIAL_ITEMS:
        raise TooFewExamplesError(
            f"{lane} has {unseen} settled items that the champion has not seen; "
            f"a fair trial needs {FEWEST_TRIAL_ITEMS}."
        )
    # At most half of what is new, since the challenger must learn something that the champion has not.
    wanted = min(int((SHARE if champion else FIRST_SHARE) * len(times)), unseen // 2)
    size = np.clip(wanted, FEWEST_TRIAL_ITEMS, MOST_TRIAL_ITEMS)
    cut = int(np.searchsorted(examples.outcomes["created"], times[-size]))
    return examples[:cut], examples[cut:]


def score(name: str, trial: Examples, chances: Array) -> Trial:
    result = metrics.probabilities(trial.outcomes["popular"], chances)
    return Trial(name, result.auc, result.average_precision, result.brier)


def objection(challenger: Trial, champion: Trial | None, trial: Examples) -> str | None:
    if _lead_on_guessing(challenger, trial) < (LIKELY if champion else SURE):
        return "not clearly better than guessing"
    if champion and (challenger.auc or 0) < (champion.auc or 0) - AUC_TOLERANCE:
        return "worse than the champion"
    return None


def is_misleading(model: Trial, trial: Examples) -> bool:
    return _lead_on_guessing(model, trial) < -SURE


def _lead_on_guessing(model: Trial, trial: Examples) -> float:
    """In standard errors. The readings of one post count as one piece of evidence."""
    error = metrics.auc_error(trial.outcomes["popular"]) * sqrt(len(trial) / len(trial.times))
    return 0 if model.auc is None else (model.auc - 0.5) / error
