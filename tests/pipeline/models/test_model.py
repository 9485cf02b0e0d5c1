import re
import zlib

import numpy as np
import pytest
from scipy.special import logit

from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.generated import START
from pipeline.items import STAGES, Item
from pipeline.ledger import features, registry
from pipeline.ledger.examples import Examples
from pipeline.models.model import Model
from pipeline.models.reasons import reasons, reasons_for

POST = Item("t3_new", "reddit", "sandbox", "post", START + 25 * DAY, title="A title")


@pytest.fixture(params=STAGES)
def served(request, seasoned):
    _, model = seasoned.models.champion("sandbox", request.param)
    return model, Examples.latest(seasoned.ledger, "sandbox", request.param, 50)


def test_a_model_survives_being_stored(served):
    model, examples = served
    again = Model.from_bytes(model.to_bytes())
    np.testing.assert_array_equal(*(each.predict(examples.columns).p_popular for each in (model, again)))


def test_contributions_add_up_to_the_forecast(served):
    model, examples = served
    average = model.predict({"unknown": np.zeros(1)}).p_popular
    moved = logit(model.predict(examples.columns).p_popular) - logit(average)
    np.testing.assert_allclose(sum(model.contributions(examples.columns).values()), moved, atol=1e-3)


def test_every_cause_can_be_put_in_words(served, monkeypatch):
    model, examples = served
    monkeypatch.setattr("pipeline.models.reasons.MIN_EFFECT", 0)
    for row in range(len(examples)):
        for reason in reasons(model, examples[row : row + 1].columns, most=99):
            assert not re.search(r"\bnan\b|_", reason.text)
            assert reason.text != f"its {reason.cause.replace('_', ' ')}"


def test_a_post_with_many_early_votes_is_explained_by_them(seasoned, month_played):
    forecast = max((f for f in month_played[1] if f.age_s == 3600), key=lambda f: f.p_popular)
    points = features.of_item(seasoned.ledger, forecast.name, 3600)["votes.score"][0]
    strongest = reasons_for(seasoned.ledger, seasoned.models, forecast)[0]
    assert (strongest.text, strongest.effect > 0) == (f"{points:.0f} points in 60 minutes", True)


def test_a_damaged_champion_gives_way_to_the_one_before(seasoned):
    ledger = seasoned.ledger
    damaged = registry.champion(ledger, "sandbox", "post").name
    before = registry.cards(ledger, "sandbox", "post", status="retired")[0].name
    ledger.run("UPDATE models SET artefact = substr(artefact, 1, 999) WHERE name = ?", [damaged])
    assert seasoned.forecast([POST], POST.created)[0].model == before
    assert registry.card_of(ledger, damaged).status == "corrupt"


def test_a_model_of_a_newer_format_is_refused_untouched(seasoned):
    ledger, future = seasoned.ledger, zlib.compress(b"\x03 something new")
    name = registry.champion(ledger, "sandbox", "post").name
    ledger.run("UPDATE models SET artefact = ? WHERE name = ?", [future, name])
    with pytest.raises(UpdraftError, match="format 3"):
        seasoned.forecast([POST], POST.created)
    assert ledger.rows("SELECT status, artefact FROM models WHERE name = ?", [name]) == [("champion", future)]
