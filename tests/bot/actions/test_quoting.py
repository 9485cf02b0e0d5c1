import re

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.actions.quoting import LONGEST_QUOTE, disarm

PIECES = [
    "@here",
    "<@1>",
    "**",
    "`",
    "||",
    "[a](b)",
    "r/a",
    "a.b",
    "://",
    ":x:",
    "&lt;",
    "\n# ",
    "\x1b",
    "\u202e",
    ".",
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=60)).map("".join))
def test_no_mention_link_markup_or_control_character_survives(text):
    made = disarm(text)
    assert not re.search(r"[@<>*_~`|\[\]\\&#/]|[.:]\w", made)
    assert made.isprintable()
    assert len(made) <= LONGEST_QUOTE


def test_an_ordinary_sentence_is_untouched():
    sentence = "Café prices: up 5% (again), isn't it? Well... yes."
    assert disarm(sentence) == sentence
