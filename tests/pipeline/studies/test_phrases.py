from collections import Counter
from itertools import combinations
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from pipeline.errors import UpdraftError
from pipeline.studies import itemsets, phrases
from tests.support.studies import sentence, shuffled, texts


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.sets(st.integers(0, 7)), min_size=1, max_size=25), st.integers(1, 5), st.integers(1, 6))
def test_mining_agrees_with_brute_force_counting(documents, support, longest):
    present = csr_array(np.array([[word in document for word in range(8)] for document in documents], float))
    counted = Counter(
        chosen
        for document in documents
        for size in range(1, longest + 1)
        for chosen in combinations(sorted(document), size)
    )
    found = itemsets.mine(present, support, longest)
    assert found == {chosen: count for chosen, count in counted.items() if count >= support}
    if found:
        holds = [[document.issuperset(chosen) for chosen in found] for document in documents]
        assert itemsets.matches(present, list(found)).toarray().tolist() == holds


def test_pairs_are_counted_across_blocks_of_words():
    present = csr_array(np.random.default_rng(0).random((40, 2 * itemsets.BLOCK_SIZE + 9)) < 0.1).astype(
        float
    )
    together = np.triu((present.T @ present).toarray(), 1)
    pairs, support = itemsets.frequent_pairs(present, 1, limit=2000)
    assert (together >= support - 1).sum() > 2000 >= len(pairs)
    assert sorted(pairs.tolist()) == np.argwhere(together >= support).tolist()


@pytest.mark.parametrize(("size", "cause"), [(400, "word pairs"), (40, "lower --longest")])
def test_a_support_that_would_explode_is_refused(size, cause):
    with pytest.raises(UpdraftError, match=cause):
        itemsets.mine(csr_array(np.ones((3, size))), support=2, longest=10)


def comments():
    """Only the two words together earn a high score."""
    random = Random(0)
    for n in range(800):
        said = random.sample(["free", "plans", "help", "survey"], 2)
        yield {
            "author": f"user{n}",
            "body": sentence(random, "Covid", *said, size=2),
            "score": 500 if {"free", "plans"} == set(said) else 3,
        }


def test_a_planted_pair_leads_the_list_with_its_held_out_lift():
    others = [
        {"body": "Das ist wirklich eine gute Idee gegen Covid, danke dir für die Hilfe"},
        {"body": "This is about covidiots and nothing else"},
    ]
    found = phrases.study(texts([*comments(), *others]), query="COVID", threshold=300).document()
    (model,), top = found["models"], found["raise"][0]
    assert (found["texts"], found["support"]) == (800, 20)
    assert (top["words"], top["confirmed"]) == (["free", "plans"], True)
    assert top["lift"] == pytest.approx(1 / (1 - model["majority_accuracy"]))
    assert model["accuracy"] == model["auc"] == 1
    assert {found["lower"][n]["words"][0] for n in (0, 1)} == {"help", "survey"}
    assert not any("covid" in row["words"] for row in found["raise"] + found["lower"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threshold": 500}, "800 low and 0 high"),
        ({"query": "zebra"}, "'zebra'"),
        ({"support": 900}, "900 or more"),
    ],
)
def test_impossible_options_are_refused_by_their_cause(options, cause):
    with pytest.raises(UpdraftError, match=cause):
        phrases.study(texts(comments()), **options)


def test_only_sets_that_the_test_part_confirms_are_listed():
    found = phrases.study(texts(comments()), threshold=300).document()
    listed = {word for row in found["raise"] + found["lower"] for word in row["words"]}
    assert all(row["lift"] >= 1.2 for row in found["raise"])
    assert {"free", "plans", "help", "survey"} <= listed
    assert '"free + plans"' in found["summary"][0]


@pytest.mark.parametrize("copies", [1, 5])
def test_it_finds_nothing_in_shuffled_scores_however_often_rows_repeat(copies):
    found = phrases.study(texts(shuffled(comments()) * copies), threshold=300).document()
    assert found["raise"] == found["lower"] == []
    assert found["models"][0]["auc"] < 0.62
    assert found["summary"][0].startswith("No word")
