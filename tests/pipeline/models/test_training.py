from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.evaluation import compared, evaluate
from pipeline.generated import START, generate
from pipeline.items import Reading
from pipeline.ledger import Ledger, communities, registry
from pipeline.ledger.examples import Examples
from pipeline.ledger.registry import TrainingJob
from pipeline.metrics import auc
from pipeline.models.cache import ModelCache
from pipeline.models.fitting import TooFewExamplesError, fit
from pipeline.models.training import train
from pipeline.replay import learn_settled
from pipeline.settings import ForecastSettings
from tests.support.history import SETTINGS, played


def posts(**details):
    return generate(comments_per_post=0, **details)


def job(day, cause="request"):
    return TrainingJob("sandbox", "post", START + day * DAY, cause)


@pytest.fixture
def reigning(tmp_path):
    """A champion trained on day 16, and ten more days that it has not seen."""
    records = posts(days=26, posts_per_day=80)
    with Ledger(tmp_path) as ledger:
        engine = Engine(ledger, SETTINGS)
        learn_settled(engine, records, START + 16 * DAY)
        champion = train(ledger, job(16), SETTINGS)
        learn_settled(engine, records, START + 27 * DAY)
        yield ledger, champion


def test_a_sound_challenger_takes_over_after_a_trial_that_neither_has_seen(reigning):
    ledger, champion = reigning
    card = train(ledger, job(27), SETTINGS)
    assert registry.champion(ledger, "sandbox", "post") == card
    assert [trial.name for trial in card.trials] == ["this model", champion.name, "the usual rate"]
    assert card.trial_rows <= ledger.value("SELECT count(*) FROM items WHERE created > ?", [champion.through])
    assert card.rows + card.trial_rows == ledger.value("SELECT count(popular) FROM items")


@pytest.mark.parametrize(
    "damage",
    [
        "percentile = 1 - percentile, popular = percentile < 0.25 "
        "WHERE id < (SELECT max(id) - 130 FROM items)",
        "percentile = id * 7919 % 100 / 100.0, popular = id * 7919 % 100 >= 75 WHERE true",
    ],
    ids=["reversed in its history", "scrambled throughout"],
)
@pytest.mark.parametrize("cause", ["request", "schedule"], ids=["from nothing", "with a head start"])
def test_a_challenger_trained_on_corrupted_labels_is_refused(reigning, damage, cause):
    ledger, champion = reigning
    ledger.run(f"UPDATE items SET {damage} AND popular NOTNULL")
    assert train(ledger, job(27, cause), SETTINGS).status == "refused"
    assert registry.champion(ledger, "sandbox", "post") == champion


def test_a_head_start_is_taken_unless_the_features_have_changed(reigning):
    ledger, card = reigning
    champion, examples = ModelCache(ledger).named(card.name), Examples.latest(ledger, "sandbox", "post", 1000)
    cold, changed, warm = (
        fit(examples[:800], examples[800:], np.ones(800), of_comments=False, start=start)
        for start in (None, replace(champion, names=champion.names[::-1]), champion)
    )
    assert changed.to_bytes() == cold.to_bytes() != warm.to_bytes()
    assert auc(examples[800:].outcomes["popular"], warm.predict(examples[800:].columns).p_popular) > 0.7


def test_a_failed_training_leaves_the_champion_serving_and_is_not_retried_at_once(reigning):
    ledger, champion = reigning
    engine = Engine(ledger, SETTINGS)
    assert engine.trainings_due(job(27).now)
    registry.record_failure(ledger, job(27), "MemoryError")
    assert registry.champion(ledger, "sandbox", "post") == champion
    assert not engine.trainings_due(job(27).now + 60)


def test_training_twice_on_the_same_items_is_declined_with_the_reason(reigning):
    ledger, _ = reigning
    train(ledger, job(27), SETTINGS)
    with pytest.raises(TooFewExamplesError, match="0 settled items that the champion has not seen"):
        train(ledger, job(27), SETTINGS)


def test_when_taste_flips_retraining_fires_early_and_accuracy_recovers(tmp_path):
    played(tmp_path, posts(days=60, posts_per_day=60, flip_after_days=32))
    flip = START + 32 * DAY
    with Ledger(tmp_path) as ledger:
        after = [card for card in reversed(registry.cards(ledger)) if card.trained_at > flip]
        assert after[0].cause == "slipped"
        assert after[0].trained_at <= flip + 5 * DAY
        shock = compared(ledger, "sandbox", "post", since=flip)[-120:]
        assert auc(shock["popular"], shock["p_popular"]) < 0.5
        assert evaluate(ledger, "sandbox", "post", since=flip + 18 * DAY).popular.auc > 0.7


def test_a_steady_community_is_retrained_on_schedule_and_raises_no_alarm(tmp_path):
    played(tmp_path, posts(days=30, posts_per_day=50), ForecastSettings(retrain_every="4d", encoder=""))
    with Ledger(tmp_path) as ledger:
        causes = [card.cause for card in registry.cards(ledger)]
    assert "slipped" not in causes
    assert causes.count("schedule") >= 4


@pytest.mark.parametrize("seed", range(2))
def test_scores_that_are_pure_luck_put_no_model_in_service(tmp_path, seed):
    luck = Random(seed)
    records = posts(days=22, posts_per_day=30, readings=True, seed=seed)
    assert played(tmp_path, [replace(record, score=luck.randrange(100)) for record in records]) == []
    with Ledger(tmp_path) as ledger:
        verdicts = {(card.stage, card.note) for card in registry.cards(ledger)}
    assert verdicts == {(stage, "not clearly better than guessing") for stage in ("post", "reading")}


def test_a_champion_that_misleads_is_withdrawn_even_with_no_successor(reigning):
    ledger, champion = reigning
    ledger.run("UPDATE items SET popular = percentile < 0.25 WHERE id > (SELECT max(id) - 130 FROM items)")
    assert "champion was withdrawn" in train(ledger, job(27), SETTINGS).note
    assert registry.champion(ledger, "sandbox", "post") is None
    assert registry.reinstate(ledger, champion.name).status == "champion"


def test_a_model_that_was_rolled_back_from_does_not_step_in_again(reigning):
    ledger, first = reigning
    second = train(ledger, job(27), SETTINGS)
    registry.reinstate(ledger, first.name)
    registry.mark_corrupt(ledger, first.name)
    assert registry.card_of(ledger, second.name).status == "rejected"


def test_a_rollback_made_during_a_training_stands(reigning, monkeypatch):
    ledger, _ = reigning

    def fit_and_meddle(*arguments, **options):
        registry.withdraw(ledger, "sandbox", "post", "rejected")
        return fit(*arguments, **options)

    monkeypatch.setattr("pipeline.models.training.fit", fit_and_meddle)
    assert train(ledger, job(27), SETTINGS).note == "the champion was changed during the training"


def test_after_a_replay_without_votes_live_readings_are_soon_learned_from(tmp_path):
    played(tmp_path, generate(days=25, posts_per_day=60, comments_per_post=1))
    with Ledger(tmp_path) as ledger:
        communities.mark_replayed(ledger)
    played(tmp_path, posts(days=8, posts_per_day=60, readings=True, start=START + 27 * DAY, seed=1))
    with Ledger(tmp_path) as ledger:
        assert evaluate(ledger, "sandbox", "reading", since=START + 33 * DAY).popular.auc > 0.9


def test_readings_that_bring_no_news_rank_as_well_as_the_forecast_at_posting(tmp_path):
    luck = Random(0)

    def with_noise(record):
        ages_s = (600, 3600)
        noise = [Reading(record.item.name, age_s, luck.randrange(3), luck.randrange(3)) for age_s in ages_s]
        return replace(record, readings=tuple(noise))

    played(tmp_path, map(with_noise, posts(days=30, posts_per_day=50)))
    with Ledger(tmp_path) as ledger:
        first, later = (evaluate(ledger, "sandbox", s, since=START + 18 * DAY) for s in ("post", "reading"))
    assert later.popular.auc > first.popular.auc - 0.01 > 0.7


def test_a_community_that_has_moved_soon_has_a_model_and_loses_it_with_its_former_self(tmp_path):
    settings = SETTINGS.model_copy(update={"borrow": False, "moved_from": {"sandbox": "sandbox"}})
    records = posts(days=16, posts_per_day=80)
    moved = [replace(r, item=replace(r.item, community="sandbox@example.org")) for r in records[-500:]]
    with Ledger(tmp_path) as ledger:
        engine = Engine(ledger, settings)
        learn_settled(engine, records[:-500] + moved[:150], START + 18 * DAY)
        assert [due.community for due in Engine(ledger, SETTINGS).trainings_due(job(18).now)] == ["sandbox"]
        _, due = engine.trainings_due(job(18).now)
        learn_settled(engine, moved, START + 18 * DAY)
        card = train(ledger, due, settings)
        assert (card.status, card.borrowed_from) == ("champion", ("sandbox",))
        assert registry.discard_borrowers(ledger, "sandbox") == 1
        assert registry.champion(ledger, "sandbox@example.org", "post") is None
        with pytest.raises(UpdraftError, match="no longer stored"):
            registry.reinstate(ledger, card.name)


@pytest.mark.parametrize(("borrow", "recipe"), [(True, "own and borrowed history"), (False, "own history")])
def test_a_small_community_borrows_when_that_wins_the_trial(tmp_path, borrow, recipe):
    records = posts(days=12, posts_per_day=22) + posts(community="large", days=12, posts_per_day=200)
    with Ledger(tmp_path) as ledger:
        learn_settled(Engine(ledger, SETTINGS), records, START + 13 * DAY)
        assert train(ledger, job(13), ForecastSettings(borrow=borrow)).recipe == recipe
