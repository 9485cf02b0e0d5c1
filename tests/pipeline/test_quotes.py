import pytest

from pipeline.items import Item
from pipeline.quotes import QuoteFinder

THEIRS = "My landlord in Dunedin keeps a ferret, and I am sure that it has been reading my mail."


def comment(body, post="t3_a"):
    return Item("t1_x", "reddit", "a", "comment", 0, body=body, post=post)


@pytest.mark.parametrize(
    ("body", "post", "found"),
    [
        ("> Dunedin\n\nLovely place.", "t3_a", True),
        ("&gt; keeps a ferret\n\nWhy?", "t3_a", True),
        ("You said “my mail”, though.", "t3_a", True),
        ("So your landlord in Dunedin keeps pets", "t3_a", True),
        (f"Seen elsewhere: {THEIRS.upper()}", "t3_b", True),
        (r"Thanks, u/Ann\_Lee!", "t3_b", True),
        ("ann_lee is right", "t3_b", True),
        ("> somebody else's words\n\nFerrets cannot read.", "t3_a", False),
        ("I am sure that they can.", "t3_b", False),
        ("Ask u/ann_lee2, u/ann_lee_x, joann_lee or @ann_lee@far.example", "t3_a", False),
    ],
)
def test_a_name_or_quotation_is_found(body, post, found):
    assert QuoteFinder("ann_lee", [comment(THEIRS)]).matches(comment(body, post)) == found


def test_a_name_that_never_posted_counts_only_as_a_mention():
    finder = QuoteFinder("the", [])
    assert finder.matches(comment("ask /u/the"))
    assert not finder.matches(comment("ask the mods"))


def test_a_namesake_on_another_server_is_someone_else():
    finder = QuoteFinder("ann@home.example", [])
    assert finder.matches(comment("@ann@home.example"))
    assert finder.matches(comment("https://home.example/u/ann"))
    assert not finder.matches(comment("@ann@far.example"))
