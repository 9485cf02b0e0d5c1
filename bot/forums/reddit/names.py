"""How Reddit writes subreddits, ids and links."""

import re
from urllib.parse import quote

from pipeline.items import Item

_FULLNAME = re.compile(r"t[13]_[0-9a-z]+")
_LINK = re.compile(r"(?:/comments/|redd\.it/)(?P<post>[0-9a-z]+)(?:/[^/?#\s]*/(?P<comment>[0-9a-z]+))?")


def community_label(community: str) -> str:
    return f"r/{community}"


def short_id(name: str) -> str:
    return re.sub(r"^t\d_", "", name)


def link(item: Item) -> str:
    """Return the address of a post or comment."""
    post = quote(short_id(item.post or item.name), safe="")
    thread = f"https://www.reddit.com/comments/{post}/"
    return f"{thread}-/{quote(short_id(item.name), safe='')}/" if item.post else thread


def linked_item(text: str) -> str | None:
    """Return the fullname that the text is, or that of the first item that it links to."""
    text = text.strip().lower()
    if _FULLNAME.fullmatch(text):
        return text
    found = _LINK.search(text)
    if not found:
        return None
    return f"t1_{found['comment']}" if found["comment"] else f"t3_{found['post']}"
