import pytest
from msgspec.structs import replace

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.generated import START
from pipeline.items import Item, Reading
from pipeline.ledger import Ledger, features
from pipeline.settings import ForecastSettings
from tests.support.encoder import ENCODER

WITH_ENCODER = ForecastSettings(encoder=ENCODER)
NOW = START + 25 * DAY


def post(number, title, created=NOW):
    return Item(f"t3_m{number}", "reddit", "sandbox", "post", created, title=title)


def test_what_is_learned_of_some_words_carries_over_to_others_that_mean_the_same(tmp_path):
    liked = [post(n, f"Photo {n} of my dog") for n in range(20)]
    ignored = [post(n, f"Question {n} on income tax") for n in range(20, 80)]
    with Ledger(tmp_path) as ledger:
        engine = Engine(ledger, WITH_ENCODER)
        engine.forecast(liked + ignored, NOW)
        engine.settle([Reading(p.name, DAY, 50 if p in liked else 1) for p in liked + ignored], NOW + DAY)
        new = [post(90, "Puppy pictures", NOW + DAY), post(91, "IRS refund delayed", NOW + DAY)]
        Engine(ledger, WITH_ENCODER).forecast(new, NOW + DAY)
        puppy, refund = (features.of_item(ledger, p.name, 0)["meaning.soft_label"] for p in new)
    assert puppy > refund + 0.05


@pytest.mark.parametrize("how", ["deleted", "expired"])
def test_a_vector_goes_with_its_text(seasoned, how):
    engine, item = Engine(seasoned.ledger, WITH_ENCODER), post(0, "Photo of my dog")
    engine.forecast([item], NOW)
    assert engine.post_vectors("sandbox")[0] == [item.name]
    if how == "deleted":
        engine.abandon([item.name], "deleted", NOW)
    else:
        engine.expire(NOW + 31 * DAY)
        assert engine.settle([Reading(item.name, DAY, 3)], NOW + 31 * DAY) == 1
    assert engine.post_vectors("sandbox")[0] == []


def test_if_the_encoder_cannot_be_loaded_forecasts_go_on_and_all_count_as_sensitive(seasoned, tmp_path):
    engine = Engine(seasoned.ledger, ForecastSettings(encoder=str(tmp_path)))
    item = post(0, "Photo of my dog")
    assert [f.sensitive for f in engine.forecast([item, Reading(item.name, 600, 4)], NOW)] == [True, True]
    assert engine.encoder_fault.startswith("Cannot load the sentence encoder")


def test_an_engine_that_does_not_wait_uses_the_encoder_once_it_is_loaded(seasoned):
    engine = Engine(seasoned.ledger, WITH_ENCODER, wait_for_encoder=False)
    first = post(0, "Photo of my dog")
    assert engine.forecast([first], NOW)[0].sensitive
    engine.load_encoder()
    second = [replace(first, name="t3_again")]
    assert engine.forecast(second, NOW, engine.encode(second))[0].sensitive is False
    assert engine.encoder_fault == ""
