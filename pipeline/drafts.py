"""A post that has not been made yet, as an item that can be forecast."""

from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.files.reddit import item_from
from pipeline.items import Item
from pipeline.ledger import Ledger
from pipeline.names import community_name, user_name

LONGEST_TITLE = 300  # Reddit's own limit.
WEEK_S = 7 * DAY


def draft(
    ledger: Ledger, community: str, title: str, text: str = "", *, url: str = "", author: str = "", now: float
) -> Item:
    """A draft as if posted now.

    Where the ledger ends more than a week ago, as after a replay, it is dated as the next post after
    that end. Otherwise the model would see a community that had gone silent.
    """
    if len(title) > LONGEST_TITLE:
        raise UpdraftError(
            f"A title has at most {LONGEST_TITLE} characters, and this one has {len(title):,}."
        )
    name = community_name(community)
    ((last, gap_s),) = ledger.rows(
        """SELECT ifnull(max(created), ?2), ifnull((max(created) - min(created)) / count(*), 0) FROM (
               SELECT created FROM items WHERE community = ?1 AND kind = 'post' ORDER BY 1 DESC LIMIT 100)""",
        [name, now],
    )
    return item_from(
        {
            "id": "draft",
            "subreddit": name,
            "created_utc": now if now - last < WEEK_S else last + gap_s + 1,
            "author": user_name(author),
            "title": title,
            "selftext": text,
            "url": url.strip(),
            "domain": "" if url.strip() else f"self.{name}",
        }
    )
