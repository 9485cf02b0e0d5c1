"""Each kind of span is checked against the slow and obvious way to cut it out."""

import re
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.features.ngrams import Texts

WORD = re.compile(r"\w+|[?!$%>\[(\"*:]|[^\w\s\x00-\x7f]")
LETTERS = st.sampled_from("ab_7é語 \n\0.,?!\N{EM DASH}\N{NO-BREAK SPACE}😀\ud800") | st.characters()
TEXTS = st.lists(st.lists(LETTERS, max_size=12).map("".join), min_size=1, max_size=5)
QUICK = settings(derandomize=True, max_examples=150, deadline=None)


def found(spans):
    return sorted(zip(spans.rows.tolist(), spans.hashes.tolist(), strict=True))


def expected(pieces):
    return sorted((row, Texts([piece]).hashes()[0]) for row, own in enumerate(pieces) for piece in own)


@QUICK
@given(TEXTS)
def test_a_word_has_one_fingerprint_wherever_it_stands(texts):
    assert found(Texts(texts).words()) == expected(map(WORD.findall, texts))


@QUICK
@given(TEXTS)
def test_runs_of_letters_stay_within_their_text(texts):
    runs = ([text[at : at + size] for size in (2, 4) for at in range(len(text) - size + 1)] for text in texts)
    assert found(Texts(texts).character_ngrams(2, 4)) == expected(runs)


@QUICK
@given(st.lists(st.lists(st.sampled_from(["a", "b", "ab"]), max_size=5), min_size=2, max_size=2))
def test_two_texts_share_just_the_pairs_that_both_begin_with(texts):
    spans = found(Texts([" ".join(words) for words in texts]).words().pairs(3))
    prints = [{each for row, each in spans if row == own} for own in (0, 1)]
    pairs = [set(pairwise(["^", *words[:3], "$"])) if words else set() for words in texts]
    assert [*map(len, prints), len(prints[0] & prints[1])] == [*map(len, pairs), len(pairs[0] & pairs[1])]


def test_different_words_have_different_fingerprints():
    words = [f"{stem}{number}" for stem in ("a", "word", "drow") for number in range(5000)]
    assert len(set(Texts(words).hashes().tolist())) == len(words)
