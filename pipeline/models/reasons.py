"""Why a forecast came out as it did: the model's own contributions, summed by cause and put in words."""

from collections import defaultdict

from msgspec import Struct

from pipeline.arrays import Columns, matrix_of
from pipeline.items import Forecast, Outcome
from pipeline.ledger import Ledger, features, forecasts
from pipeline.models.cache import ModelCache
from pipeline.models.model import Model
from pipeline.models.sentences import CAUSE_OF, UNFAMILIAR, Facts, is_unfamiliar, sentence

MIN_EFFECT = 0.1  # In log-odds: about two points of a 25% chance.
MAX_REASONS = 5


class Reason(Struct, frozen=True):
    cause: str
    text: str  # It holds numbers but never anybody's words, so it is safe to store and to post.
    effect: float  # In log-odds. Positive makes the outcome likelier, and 0 marks a remark.


def reasons(
    model: Model,
    columns: Columns,
    *,
    outcome: Outcome = "popular",
    sensitive: bool | None = False,
    most: int = MAX_REASONS,
) -> list[Reason]:
    """Return the strongest causes of one item's chance of an outcome, strongest first.

    A cause is left out if no true sentence about it points the way that its effect does.
    The wording of a `sensitive` post is left out too, since praise or blame for it would be tactless.
    """
    facts = _facts(model, columns, outcome)
    effects: dict[str, float] = defaultdict(float)
    for name, contributions in model.contributions(columns, outcome).items():
        effects[CAUSE_OF.get(name.partition(".")[0], "")] += float(contributions[0])
    if sensitive:
        effects.pop("wording", None)
    found = []
    if "wording" in effects and is_unfamiliar(facts):
        wording_effect = effects.pop("wording")
        if facts["format.self"] == 0:  # The wording model reads the link too, so its answer came from that.
            effects["site"] += wording_effect
        found.append(Reason("wording", UNFAMILIAR, 0))
    for cause, effect in effects.items():
        text = sentence(cause, facts, likelier=effect > 0) if cause and abs(effect) >= MIN_EFFECT else ""
        if text:
            found.append(Reason(cause, text, round(effect, 3)))
    return _strongest(found, most)


def reasons_for(
    ledger: Ledger, models: ModelCache, forecast: Forecast, *, outcome: Outcome = "popular"
) -> list[Reason]:
    """Return the reasons for a recorded forecast, from the features and the model that made it."""
    model, columns = models.named(forecast.model), features.of_item(ledger, forecast.name, forecast.age_s)
    if not model or not columns:
        return []
    found = reasons(model, columns, outcome=outcome, sensitive=forecast.sensitive)
    if forecast.age_s > 0:  # A later forecast corrects the one at posting, whose reasons still count.
        first = forecasts.of_item(ledger, forecast.name)[0]
        if first.age_s == 0:
            given = {reason.cause for reason in found}
            earlier = reasons_for(ledger, models, first, outcome=outcome)
            found += [reason for reason in earlier if reason.cause not in given]
    return _strongest(found, MAX_REASONS)


def _strongest(found: list[Reason], most: int) -> list[Reason]:
    """Return a remark first, if there is one, and then the largest effects."""
    return sorted(found, key=lambda reason: (reason.effect != 0, -abs(reason.effect)))[:most]


def _facts(model: Model, columns: Columns, outcome: Outcome) -> Facts:
    deviations = model.scaler.apply(matrix_of(columns, model.names))[0].tolist()
    return Facts(
        values={name: float(column[0]) for name, column in columns.items()},
        deviations=dict(zip(model.names, deviations, strict=True)),
        outcome=outcome,
        noun="comment" if model.of_comments else "post",
    )
