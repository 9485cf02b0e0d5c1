import pytest

from bot.dashboard.rendering import plain


@pytest.mark.parametrize(
    ("markdown", "words"),
    [
        ("# A *title*\n\n~~old~~ `code` &amp; more", "A title\nold code & more"),
        ("&gt; quoted\n\nanswer", "“quoted”\nanswer"),
        ("- one\n- two", "• one\n• two"),
        ("[one](https://a.example) [two] (https://b.example) ![alt](c.png)", "one two alt"),
        ("^I ^^am ^a ^bot, 2^8 ^_^", "I am a bot, 2^8 ^_^"),
        ("a | b\n-|-\n1 | 2", "a | b\n1 | 2"),
        ("<b>2.12.1</b> snake_case_name 2 * 3", "<b>2.12.1</b> snake_case_name 2 * 3"),
    ],
)
def test_markdown_loses_its_marks_and_keeps_its_words(markdown, words):
    assert plain(markdown) == words


@pytest.mark.parametrize(
    "markdown", ["> " * 15 + "a", "*" * 2000 + "a" + "*" * 2000, "*a " * 600 + "b* " * 600]
)
def test_deeply_nested_markdown_does_not_break_a_page(markdown):
    assert "a" in plain(markdown)
