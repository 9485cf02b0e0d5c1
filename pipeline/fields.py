"""From Reddit's field names, as its API and the dumps of it use them, to an item."""

from collections.abc import Mapping
from typing import Any

from pipeline.items import Item


def item_from(fields: Mapping[str, Any]) -> Item:
    is_comment = "body" in fields
    author = fields.get("author") or ""
    return Item(
        name=("t1_" if is_comment else "t3_") + fields["id"],
        community=fields["subreddit"].lower(),
        created=float(fields["created_utc"]),
        author="" if author == "[deleted]" else author,
        title=fields.get("title") or "",
        body=fields.get("body" if is_comment else "selftext") or "",
        url=fields.get("url") or "",
        domain=fields.get("domain") or "",
        flair=fields.get("link_flair_text") or "",
        post=fields.get("link_id") or "",
        parent=fields.get("parent_id") or "",
    )
