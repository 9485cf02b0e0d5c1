import zlib

import numpy as np
import pytest

from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.generated import START
from pipeline.items import STAGES, Item
from pipeline.ledger import registry
from pipeline.ledger.examples import Examples
from pipeline.models.model import POPULAR_OUTPUT, Model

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
    unexplained = model.outputs(examples.columns)[:, POPULAR_OUTPUT] - sum(
        model.contributions(examples.columns).values()
    )
    np.testing.assert_allclose(
        unexplained, model.outputs({"unknown": np.zeros(1)})[0, POPULAR_OUTPUT], atol=1e-3
    )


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
