"""Subreddits, users and items, as people write them."""

import re

_LINK = re.compile(r"(?:/comments/|redd\.it/)(?P<post>[0-9a-z]+)(?:/[^/?#\s]*/(?P<comment>[0-9a-z]+))?")


def plain_name(written: str, prefix: str) -> str:
    """From "/r/Python/" to "python", with the prefix "r/"."""
    return written.strip().lower().lstrip("/").removeprefix(prefix).rstrip("/")


def linked_item(text: str) -> str | None:
    """The fullname of the first post or comment that the text links to."""
    if not (link := _LINK.search(text.lower())):
        return None
    return f"t1_{link['comment']}" if link["comment"] else f"t3_{link['post']}"
