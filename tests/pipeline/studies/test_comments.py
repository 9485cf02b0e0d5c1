from random import Random

import numpy as np
import pytest

from pipeline.errors import UpdraftError
from pipeline.studies import comments
from pipeline.studies.scoring import class_metrics
from tests.support.studies import sentence, texts


def test_meta_features_count_what_they_say():
    table = texts(
        [
            {"body": "ABcd", "author": "Ann"},
            {"body": "> a\n\n**b** <i>c</i>\n\n[d](e)", "author": "ann"},
            {"body": "x"},
            {"body": "y"},
        ]
    )
    assert comments.meta_features(table).to_list() == [
        [0.5, 4, 1, 0, 0],
        [0, 27, 3, 5, 1],
        *[[0, 1, 1, 0, 0]] * 2,
    ]


def test_reddit_scores_fall_into_seven_bands_and_modifiers_into_three_targets():
    rows = zip(
        [-9, 0, 1, 2, 5, 20, 21], [None, "funny", "Offtopic", "Troll", "Insightful", "None", ""], strict=True
    )
    table = texts({"body": "x", "score": score, "modifier": modifier} for score, modifier in rows)
    assert {target.name: target.truth.tolist() for target in comments.targets(table)} == {
        "score band": [0, 1, 2, 3, 4, 5, 6],
        "good from 2": [0, 0, 0, 1, 1, 1, 1],
        "good from 3": [0, 0, 0, 0, 1, 1, 1],
        "modifier": [0, 4, 6, 7, 1, 0, 0],
        "tone": [0, 1, 2, 2, 1, 0, 0],
        "positive": [0, 1, 0, 0, 1, 0, 0],
    }


def test_it_tells_a_target_set_by_habits_from_one_set_by_words():
    random, rows = Random(0), []
    for n in range(160):
        shouts, jokes = n % 2, n % 4 < 2
        body = sentence(random, random.choice(["joke", "joking"] if jokes else ["fact", "factor"]))
        rows.append(
            {
                "body": body.upper() if shouts else body,
                "score": 0 if shouts else 2,
                "modifier": "Funny" if jokes else None,
            }
        )
    found = comments.study(texts(rows)).document()
    findings = {row["target"]: row for row in found["findings"]}
    assert (findings["good from 2"]["best"], findings["positive"]["best"]) == ("meta", "words")
    assert findings["good from 2"]["words_accuracy"] < 0.65 > findings["positive"]["meta_accuracy"]
    assert not found["meta_alone_best"]
    assert len(found["models"]) == 5 * 9
    assert "Good from 3 was left out" in found["notes"][1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"body": "word"}] * 10, "needs 50 scored comments"),
        ([{"body": "word"}] * 60, "nearly all alike"),
        ([{"title": "word"}] * 60, "no comments"),
        ([{"body": "word", "modifier": "Sad"}] * 60, "'Sad' is none of"),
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
