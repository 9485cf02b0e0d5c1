"""A post that has not been made yet, as an item that can be forecast."""

import unicodedata
from contextlib import suppress

from pydantic import HttpUrl, ValidationError

from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.items import Item
from pipeline.ledger import Ledger, items, texts
from pipeline.names import match_community, user_name

MAX_TITLE_CHARACTERS = 300  # No supported forum allows more.
STALE_AFTER_S = 7 * DAY
RECENT_POSTS = 100  # Those that give the usual time between posts.


def draft(
    ledger: Ledger, community: str, title: str, text: str = "", *, url: str = "", author: str = "", now: float
) -> Item:
    """Return a draft as an item posted now. Raises UpdraftError if no forum would accept it."""
    if len(title) > MAX_TITLE_CHARACTERS:
        raise UpdraftError(
            f"A title has at most {MAX_TITLE_CHARACTERS} characters, and this one has {len(title):,}."
        )
    name = match_community(community, items.communities(ledger))
    link, domain = "", f"self.{name}"
    if url.strip():
        address = _web_address(url.strip())
        link, domain = str(address), (address.host or "").removeprefix("www.")
    return Item(
        name="draft",
        forum=texts.forum_of(ledger, name),
        community=name,
        kind="post",
        created=_posting_time(ledger, name, now),
        author=user_name(author),
        title=unicodedata.normalize("NFC", title),
        body=unicodedata.normalize("NFC", text),
        url=link,
        domain=domain,
    )


def _posting_time(ledger: Ledger, community: str, now: float) -> float:
    """Return `now` or, if the ledger ended long ago, the time at which its next post was due.

    After a replay of old history, the model would otherwise see a community that had gone silent.
    """
    times = texts.post_times(ledger, community, RECENT_POSTS)
    if not times or now - times[0] < STALE_AFTER_S:
        return now
    usual_gap_s = (times[0] - times[-1]) / len(times)
    return times[0] + usual_gap_s + 1


def _web_address(written: str) -> HttpUrl:
    """Return a link, with "https://" added if it has no scheme. Raises UpdraftError if it is not a link."""
    with suppress(ValidationError):
        address = HttpUrl(written if "://" in written else f"https://{written}")
        # Without these checks, any one word would pass as a host, and an email address as a user's link.
        if "." in (address.host or "").strip(".") and not address.username:
            return address
    raise UpdraftError("That is not a link. Give a web address, such as https://example.org/page, or none.")
