from random import Random

import numpy as np
import pytest

from pipeline.clock import DAY, HOUR
from pipeline.errors import UpdraftError
from pipeline.items import Item
from pipeline.studies import corpus, learner, thesis
from pipeline.studies.circumstances import RECORDS, circumstances
from tests.support.studies import posts, shuffled, texts


@pytest.fixture(scope="module")
def found():
    rivals = posts(community="rivals", good="survey", bad="telescope")
    table = texts([*posts(), *rivals, *posts(10, "tiny")])
    return thesis.study(table, thresholds={"": 10, "rivals": 20}, display_name="r/{}".format).document()


def test_the_six_models_and_ours_find_a_planted_word(found):
    models = {row["name"]: row for row in found["models"] if row["community"] == "club"}
    assert list(models) == ["bow+nb", "bow+svm", "tfidf+nb", "tfidf+svm", "lda+nb", "lda+svm", "updraft"]
    for name in ("bow+nb", "tfidf+svm", "updraft"):
        assert (models[name]["accuracy"], models[name]["f1"], models[name]["majority_accuracy"]) == (
            1,
            1,
            0.5,
        )
    assert [row["words"][0] for row in found["top_words"][2:4]] == ["telescope", "survey"]


def test_a_model_fails_in_a_community_of_the_opposite_taste(found):
    assert [(row["r/club"], row["r/rivals"]) for row in found["across"]] == [(1, 0), (0, 1)]


def test_a_community_too_small_to_study_is_named_and_left_out(found):
    assert found["notes"][0].startswith("r/tiny: Only 10 of 10 texts")


def test_the_sample_is_filtered_balanced_and_split_without_overlap():
    left_out = [{"title": "Short", "score": 99}, {"title": "word " * 30, "score": 1}]
    sample = corpus.prepare(texts(left_out + posts(400)), 10, seed=0)
    parts = (sample.train, sample.validation, sample.test)
    assert [(len(part), part.popular.sum()) for part in parts] == [(120, 60), (40, 20), (40, 20)]
    assert len({item.name for part in parts for item in part.items} - {"item0", "item1"}) == 200


def test_the_threshold_comes_from_the_first_thousand_posts():
    table = texts({"title": f"word{n} " * 20, "score": n + 2} for n in range(2000))
    assert corpus.prepare(table, None, seed=0).threshold == 751.25


def our_odds(rows):
    sample = corpus.prepare(texts(rows), 10, seed=0)
    odds = learner.log_odds(sample.train.items, sample.train.scores, sample.train.popular, sample.test.items)
    return odds, {seen: ((each > 0) == sample.test.popular).mean() for seen, each in odds.items()}


def test_our_learner_finds_nothing_in_noise():
    random = Random(1)
    odds, accuracy = our_odds(
        post | {"score": random.choice([2, 50]), "created": n * HOUR, "author": f"user{n % 50}"}
        for n, post in enumerate(posts(600))
    )
    assert 0.35 < accuracy["both"] < 0.65
    assert abs(odds["both"]).mean() < 0.5


def test_our_learner_uses_authors_records_except_on_text_alone():
    hints = ("author", "flair", "domain", "url")
    _, accuracy = our_odds(
        post | dict.fromkeys(hints, f"hint{post['score'] > 10}") | {"created": n * DAY}
        for n, post in enumerate(posts(good="it", bad="it"))
    )
    assert accuracy["text alone"] < 0.8 < min(accuracy["circumstances alone"], accuracy["both"])


def test_a_record_holds_only_the_training_posts_that_had_settled():
    def records(*hours):
        items = [
            Item(f"t3_{n}", "reddit", "club", "post", hour * HOUR, author="Ann")
            for n, hour in enumerate(hours)
        ]
        return circumstances(items, np.array([0.5, -0.5]))[:, -len(RECORDS) :]

    # The first two are the training part. A post with no site has no record of one.
    assert np.sign(records(100, 0, -5, 23, 25, 123)).tolist() == [
        [-1, -1, -1, 0],
        *[[0, 0, 0, 0]] * 3,
        *[[-1, -1, -1, 0]] * 2,
    ]
    assert records(100, 0, 125)[-1, 0] > 0  # The newer post counts for more.
    assert (records(100, 0, 30, 60, 125)[-1] == records(100, 0, 125)[-1]).all()


def test_the_headline_is_the_accuracy_on_text_alone(found):
    parts = {row["sees"]: row["accuracy"] for row in found["updraft_inputs"] if row["community"] == "club"}
    assert parts["text alone"] == parts["both"] == 1 > parts["circumstances alone"]
    assert found["summary"][0].startswith(
        "r/club: from the text alone, Updraft tells popular from unpopular 100"
    )
    assert {row["setting"] for row in found["models"] if row["name"] == "updraft"} == {"text alone"}


def test_it_finds_nothing_in_shuffled_scores_even_if_every_row_repeats():
    found = thesis.study(texts(shuffled(posts()) * 6), thresholds={"": 10}).document()
    assert "does not predict popularity" in found["summary"][0]
    assert [row["posts"] for row in found["top_words"]] == ["popular", "unpopular"]


def test_our_learner_needs_only_a_few_titles_or_comments():
    for field in ("title", "body"):
        rows = [{field: f"{post['title']} {post['body']}", "score": post["score"]} for post in posts()]
        assert our_odds(rows)[1]["both"] > 0.9


@pytest.mark.parametrize(
    ("thresholds", "cause"), [({"": 99}, "200 unpopular and 0 popular"), ({"clud": 5}, "names clud")]
)
def test_an_impossible_threshold_is_refused_by_its_cause(thresholds, cause):
    with pytest.raises(UpdraftError, match=cause):
        thesis.study(texts(posts()), thresholds=thresholds)
