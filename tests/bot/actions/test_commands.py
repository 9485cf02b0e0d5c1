import pytest

from bot.actions.commands import Command, parse
from bot.forums.base import Message
from pipeline.clock import DAY, HOUR, MINUTE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pause flair r/x", Command("pause", ("flair",), None, ("r/x",), True)),
        ("pause flair r/x for two hours", Command("pause", ("flair",), 2 * HOUR, ("r/x",), True)),
        ("pause the tags for half an hour", Command("pause", ("flair",), 30 * MINUTE, (), True)),
        ("pause busy threads r/two", Command("pause", ("busy",), None, ("r/two",), True)),
        ("pause trouble alerts", Command("pause", ("trouble",), None, (), True)),
        ("pause flair until later", Command("pause", ("flair",), None, ("until", "later"), True)),
        ("pause, flair is broken", Command("pause", ("flair",), None, ("is", "broken"), False)),
        ("Please PAUSE r/x for 2 hours. Flair is fine.", Command("pause", (), 2 * HOUR, ("r/x",))),
        ("pause replies and alerts for 1h30m", Command("pause", ("reply", "alerts"), 90 * MINUTE, (), True)),
        ("pause r/flair for a day", Command("pause", (), DAY, ("r/flair",))),
        ("pause r/3d", Command("pause", (), None, ("r/3d",))),
        ("pause for 99999999999999 weeks", Command("pause")),
        ("resume [!a@b.example](https://b.example/c/a)", Command("resume", (), None, ("!a@b.example",))),
        (r"resume r/my\_sub", Command("resume", (), None, ("r/my_sub",))),
        ("Status?", Command("status")),
        ("dashboard", Command("dashboard")),
        ("What about https://redd.it/abc123", Command("forecast")),
        ("Do not pause", Command("help")),
    ],
)
def test_a_message_is_understood(text, expected):
    message = Message(name="t4_1", author="ann", subject="", text=text, community="", parent="")
    assert parse(message, "the_bot") == expected
