import pytest

from pipeline.drafts import draft


@pytest.mark.parametrize("written", ["python", " /R/Python/ ", "\N{FULLWIDTH LATIN SMALL LETTER R}/PYTHON"])
def test_a_draft_is_the_same_however_its_names_are_written(ledger, written):
    post = draft(ledger, written, "A title", author="/U/Someone/", now=60)
    assert (post.community, post.author, post.domain) == ("python", "someone", "self.python")
