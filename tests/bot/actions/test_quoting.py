import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot import webhooks
from bot.actions import quoting, templates

PIECES = [
    "@here",
    "<@1>",
    "<!here>",
    "**",
    "`",
    "``",
    " ",
    "\\",
    "[a](b)",
    "r/a",
    "a.bc",
    "://",
    ":x:",
    "&lt;",
]
PIECES += ["\n# ", "\x1b", "\u202e", "."]
hostile_text = given(st.lists(st.sampled_from(PIECES) | st.text(max_size=60)).map("".join))
quickly = settings(derandomize=True, max_examples=150, deadline=None)


@quickly
@hostile_text
def test_in_markdown_a_quotation_is_one_code_span_that_reads_the_same(text):
    (paragraph,) = MarkdownIt().parseInline(f"Before {quoting.for_markdown(f'x{text}')} after")
    assert [(token.type, token.content) for token in paragraph.children] == [
        ("text", "Before "),
        ("code_inline", quoting.one_line(f"x{text}")),
        ("text", " after"),
    ]


@quickly
@hostile_text
def test_in_chat_no_mention_or_link_survives_and_nothing_visible_changes(text):
    made = quoting.for_chat(text)
    assert not re.search(r"@\w|<[@!#\w]|\]\(|://|\w\.[a-z]{2}|&\w", made)
    assert made.replace("\N{ZERO WIDTH SPACE}", "") == quoting.for_terminal(text)
    assert quoting.for_terminal(text).isprintable()
    assert len(quoting.one_line(text)) <= quoting.MAX_QUOTE_LENGTH


def test_an_ordinary_title_is_untouched():
    title = "Scala 2.12.1: café prices up 5% (again), isn't it? Well... yes."
    assert quoting.for_chat(title) == quoting.for_terminal(title) == f"“{title}”"


def test_one_point_is_not_plural():
    filled = [templates.fill("$score points", {"score": score}) for score in (1, -1, 21, "1,001")]
    assert filled == ["1 point", "-1 point", "21 points", "1,001 points"]
    assert templates.matches("$score points", "1 point")


async def test_discord_gets_its_markdown_escaped(webhook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.service_name", "Discord")
    assert await webhooks.send(webhook.url, "A title", "||a|| *b*")
    assert webhook.received[0]["message"] == r"\|\|a\|\| \*b\*"


async def test_webhook_text_is_cut_to_the_limit_of_the_service(webhook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 160)
    assert await webhooks.send(webhook.url, "A title", "word " * 100)
    (received,) = webhook.received
    assert 100 < len(received["message"]) <= 160
