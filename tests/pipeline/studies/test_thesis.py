from random import Random

import pytest

from pipeline.errors import UpdraftError
from pipeline.studies import corpus, learner, thesis
from tests.support.studies import posts, texts


@pytest.fixture(scope="module")
def found():
    rivals = posts(community="rivals", good="survey", bad="telescope")
    table = texts([*posts(), *rivals, *posts(10, "tiny")])
    return thesis.study(table, thresholds={"": 10, "rivals": 20}).document()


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
    assert len({item.name for part in parts for item in part.items} - {"t3_0", "t3_1"}) == 200


def test_the_threshold_comes_from_the_first_thousand_posts():
    table = texts({"title": "word " * 20, "score": n + 2} for n in range(2000))
    assert corpus.prepare(table, None, seed=0).threshold == 751.25


def test_our_learner_finds_nothing_in_noise():
    random = Random(1)
    sample = corpus.prepare(
        texts(post | {"score": random.choice([2, 50])} for post in posts(600)), 10, seed=0
    )
    odds = learner.log_odds(sample.train.items, sample.train.scores, sample.train.popular, sample.test.items)
    assert 0.35 < ((odds > 0) == sample.test.popular).mean() < 0.65
    assert abs(odds).mean() < 0.5


def our_accuracy(rows):
    sample = corpus.prepare(texts(rows), 10, seed=0)
    odds = learner.log_odds(sample.train.items, sample.train.scores, sample.train.popular, sample.test.items)
    return ((odds > 0) == sample.test.popular).mean()


def test_our_learner_gets_no_help_that_the_six_lack():
    hints = ("author", "flair", "domain", "url")
    rows = [post | dict.fromkeys(hints, f"hint{post['score'] > 10}") for post in posts(good="it", bad="it")]
    assert our_accuracy(rows) < 0.8


def test_our_learner_needs_only_a_few_titles_or_comments():
    for field in ("title", "body"):
        rows = [{field: f"{post['title']} {post['body']}", "score": post["score"]} for post in posts()]
        assert our_accuracy(rows) > 0.9


@pytest.mark.parametrize(
    ("thresholds", "cause"), [({"": 99}, "200 unpopular and 0 popular"), ({"clud": 5}, "r/clud")]
)
def test_an_impossible_threshold_is_refused_by_its_cause(thresholds, cause):
    with pytest.raises(UpdraftError, match=cause):
        thesis.study(texts(posts()), thresholds=thresholds)
