from random import Random

import numpy as np
import pytest

from pipeline.errors import UpdraftError
from pipeline.studies import comments
from pipeline.studies.scoring import class_metrics
from tests.support.studies import sentence, shuffled, texts


def by_name(modifiers):
    return {f"item{n}": modifier for n, modifier in enumerate(modifiers)}


def test_meta_features_count_what_they_say():
    table = texts(
        [
            {"body": "ABcd", "author": "Ann"},
            {"body": "> a\n\n**b** <i>c</i>\n\n[d](e)", "author": "ann"},
            {"body": "x"},
            {"body": "y"},
        ]
    )
    assert comments.meta_features([record.item for record in table]).tolist() == [
        [0.5, 4, 1, 0, 0],
        [0, 27, 3, 5, 1],
        *[[0, 1, 1, 0, 0]] * 2,
    ]


def test_reddit_scores_fall_into_seven_bands_and_modifiers_into_three_targets():
    records = texts({"body": "x", "score": score} for score in [-9, 0, 1, 2, 5, 20, 21])
    modifiers = by_name([None, "funny", "Offtopic", "Troll", "Insightful", "None", ""])
    assert {target.name: target.truth.tolist() for target in comments.targets(records, modifiers)} == {
        "score band": [0, 1, 2, 3, 4, 5, 6],
        "good from 2": [0, 0, 0, 1, 1, 1, 1],
        "good from 3": [0, 0, 0, 0, 1, 1, 1],
        "modifier": [0, 4, 6, 7, 1, 0, 0],
        "tone": [0, 1, 2, 2, 1, 0, 0],
        "positive": [0, 1, 0, 0, 1, 0, 0],
    }


def test_it_tells_a_target_set_by_habits_from_one_set_by_words():
    random, rows, modifiers = Random(0), [], []
    for n in range(160):
        shouts, jokes = n % 2, n % 4 < 2
        body = sentence(random, random.choice(["joke", "joking"] if jokes else ["fact", "factor"]))
        rows.append({"body": body.upper() if shouts else body, "score": 0 if shouts else 2})
        modifiers.append("Funny" if jokes else None)
    found = comments.study(texts(rows), modifiers=by_name(modifiers)).document()
    findings = {row["target"]: row for row in found["findings"]}
    assert (findings["good from 2"]["best"], findings["positive"]["best"]) == ("meta", "words")
    assert findings["good from 2"]["words_accuracy"] < 0.65 > findings["positive"]["meta_accuracy"]
    assert not found["meta_alone_best"]
    assert len(found["models"]) == 5 * 9
    assert "Good from 3 was left out" in found["notes"][1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"body": "word", "score": n} for n in range(60)], "50 different scored comments, and there are 1"),
        ([{"body": f"word {n}"} for n in range(60)], "nearly all alike"),
        ([{"title": "word"}] * 60, "no comments"),
        ([{"body": f"word{n}", "score": n % 2} for n in range(60)], "No word but stop words"),
    ],
)
def test_impossible_comments_are_refused_by_their_cause(rows, cause):
    with pytest.raises(UpdraftError, match=cause):
        comments.study(texts(rows))


def test_several_classes_are_scored_beside_the_majority():
    scored = class_metrics(np.array([0, 0, 0, 1, 3]), np.array([0, 0, 1, 1, 3]), 4)
    assert (scored.accuracy, scored.majority_accuracy) == (0.8, 0.6)
    assert scored.macro_f1 == pytest.approx((0.8 + 2 / 3 + 1) / 3)
    assert scored.confusion == [[2, 1, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1]]


def test_an_unknown_modifier_is_refused():
    with pytest.raises(UpdraftError, match="'Sad' is none of"):
        list(comments.targets(texts([{"body": "word"}]), by_name(["Sad"])))


def rated_comments():
    """Long comments, links and one word earn high scores. Every long comment has all the filler words."""
    random = Random(0)
    for _ in range(600):
        long, link, word = (random.random() < share for share in (0.24, 0.15, 0.15))
        body = sentence(
            random, "bearings" * word, "https://a.example" * link, size=26 if long else random.randint(2, 12)
        )
        high = random.random() < 0.02 + 0.3 * long + 0.4 * link + 0.4 * word
        yield {"body": body, "score": 20 if high else random.randint(0, 3)}


def test_it_names_the_words_and_habits_that_matter_and_not_those_that_come_with_length():
    found = comments.study(texts(rated_comments())).document()
    habits = {row["name"]: row["difference"] for row in found["habits"]}
    assert [row["name"] for row in found["raise"]] == ["bearings"]
    assert habits["a link"] > 0.15
    assert any(name.startswith("over ") and difference > 0.1 for name, difference in habits.items())
    assert '"bearings"' in " ".join(found["summary"])


def test_it_finds_nothing_in_shuffled_scores():
    found = comments.study(texts(shuffled(rated_comments()))).document()
    assert found["habits"] == found["raise"] == found["lower"] == []
    assert {row["best"] for row in found["findings"]} == {"majority"}
    assert [sentence.split()[0] for sentence in found["summary"]] == ["No", "No"]
