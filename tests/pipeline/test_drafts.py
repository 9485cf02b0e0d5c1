import pytest

from pipeline.drafts import draft
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.items import Item
from tests.support.history import SETTINGS


@pytest.mark.parametrize("written", ["python", " /R/Python/ ", "\N{FULLWIDTH LATIN SMALL LETTER R}/PYTHON"])
def test_a_draft_is_the_same_however_its_names_are_written(ledger, written):
    post = draft(ledger, written, "A title", author="/U/Someone/", now=60)
    assert (post.community, post.author, post.domain) == ("python", "someone", "self.python")


@pytest.mark.parametrize("url", ["https://www.Example.org/a?b=1", " www.example.org/a?b=1 "])
def test_a_link_may_leave_out_its_scheme(ledger, url):
    post = draft(ledger, "python", "A title", url=url, now=60)
    assert (post.url, post.domain) == ("https://www.example.org/a?b=1", "example.org")


@pytest.mark.parametrize(
    "url",
    ["not a link at all", "word", "see example.org", "ann@example.org", "ftp://a.example", "javascript:go()"],
)
def test_what_is_not_a_web_address_does_not_pass_as_a_link(ledger, url):
    with pytest.raises(UpdraftError, match="not a link"):
        draft(ledger, "python", "A title", url=url, now=60)


def test_a_draft_belongs_to_its_communitys_forum_and_follows_the_last_post_of_an_old_ledger(ledger):
    posts = [Item(f"a.example/post/{n}", "a.example", "tea@a.example", "post", n * 100.0) for n in (1, 2)]
    Engine(ledger, SETTINGS).forecast(posts, 200)
    post = draft(ledger, "tea", "A title", now=1e9)
    assert (post.forum, post.community, post.created) == ("a.example", "tea@a.example", 251)
    assert draft(ledger, "tea", "A title", now=900).created == 900
