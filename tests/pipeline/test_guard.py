from statistics import mean

import pytest

from pipeline.generated import generate
from pipeline.guard import OTHER_LANGUAGE, SENSITIVE_SUBJECT, Guard, folded, word_pattern
from tests.support.encoder import post, sensitive_titles


def test_most_held_out_titles_are_withheld_and_over_half_need_the_encoder(encoder):
    posts = [post(row["title"]) for row in sensitive_titles()]
    assert mean(Guard(encoder).sensitive(posts)) > 0.87  # Measured: 78 of 87.
    assert mean(Guard(None).sensitive(posts)) < 0.5


def test_few_generated_posts_are_withheld(encoder):
    posts = [record.item for record in generate(days=3, posts_per_day=30, comments_per_post=0)]
    assert mean(Guard(encoder).sensitive(posts, encoder.encode_posts(posts))) < 0.15


@pytest.mark.parametrize("mark", ["nsfw", "pinned", "moderator", "bot"])
def test_a_marked_post_is_withheld_whatever_it_says(mark):
    assert Guard(None).sensitive([post("My new desk", mark=mark), post("My new desk")]) == [True, False]


def test_a_grave_word_counts_at_the_end_of_a_long_text_and_a_common_one_only_in_a_title():
    guard, opening = Guard(None), "I have a question about my timetable. " * 200
    assert guard.reason(post("A question", opening + "I have been SUICIDAL.")) == SENSITIVE_SUBJECT
    assert guard.reason(post("A question", opening + "My laptop died.")) == ""
    assert guard.reason(post("He died")) == guard.reason(post("News", flair="Memorial")) == SENSITIVE_SUBJECT


@pytest.mark.parametrize(
    "title",
    ["Какой велосипед купить?", "新しい机を作りました", "¿Qué bicicleta me recomiendan para la ciudad?"],
)
def test_a_post_in_another_language_is_withheld(encoder, title):
    assert Guard(encoder).reason(post(title)) == OTHER_LANGUAGE


def test_an_english_title_may_quote_another_script():
    assert Guard(None).reason(post("A live version of Spring Day (봄날)")) == ""


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("A CAFÉ", True),
        ("cafeteria", False),
        ("Lay-offs", True),
        ("lay\n off", True),
        ("relay off", False),
        ("I can\N{RIGHT SINGLE QUOTATION MARK}t", True),
        ("c++ tips", True),
        ("ccc", False),
    ],
)
def test_words_match_whole_whatever_their_case_accents_or_spacing(text, found):
    assert bool(word_pattern(["cafe", "lay off*", "can't", "C++"]).search(folded(text))) == found


def test_an_empty_list_of_words_matches_nothing():
    assert not word_pattern(["", " "]).search("anything, at all ")
