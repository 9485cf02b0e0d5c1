import pytest

from pipeline.drafts import draft
from pipeline.items import Item
from pipeline.ledger import items


@pytest.mark.parametrize("written", ["python", " /R/Python/ ", "\N{FULLWIDTH LATIN SMALL LETTER R}/PYTHON"])
def test_a_draft_is_the_same_however_its_names_are_written(ledger, written):
    items.record(ledger, [Item("t3_a", "python", 0, domain="self.Python")], [0], [b""], [b""])
    post = draft(ledger, written, "A title", author="/U/Someone/", now=60)
    assert (post.community, post.author, post.domain) == ("python", "someone", "self.Python")
