"""Links to Reddit's posts and comments."""

import re

from pipeline.items import Item

_LINK = re.compile(r"(?:/comments/|redd\.it/)(?P<post>[0-9a-z]+)(?:/[^/?#\s]*/(?P<comment>[0-9a-z]+))?")


def link(item: Item) -> str:
    thread = f"https://www.reddit.com/comments/{(item.post or item.name)[3:]}/"
    return f"{thread}-/{item.name[3:]}/" if item.post else thread


def linked_item(text: str) -> str | None:
    """The fullname of the first post or comment that the text links to."""
    if not (found := _LINK.search(text.lower())):
        return None
    return f"t1_{found['comment']}" if found["comment"] else f"t3_{found['post']}"
