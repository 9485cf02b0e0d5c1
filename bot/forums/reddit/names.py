"""How Reddit writes subreddits, ids and links."""

import re

from pipeline.items import Item

FRONT_PAGE = "r/all or r/popular"

_PROFILE = re.compile(r"(?:https?://)?(?:\w+\.)?reddit\.com/u(?:ser)?/([\w-]+)")
_FULLNAME = re.compile(r"t[13]_[0-9a-z]+")
_LINK = re.compile(
    r"""(?: /comments/ | reddit\.com/gallery/ | (?<![\w.-])(?:www\.)?redd\.it/ )  # Not i.redd.it.
        (?P<post>[0-9a-z]+) (?: /[^/?#\s]*/ (?P<comment>[0-9a-z]+) )?""",
    re.VERBOSE,
)
_SHARE_PATH = re.compile(r"/r/\w+/s/[0-9A-Za-z]+", re.ASCII)


def community_label(community: str) -> str:
    return f"r/{community}"


def short_id(name: str) -> str:
    return re.sub(r"^t\d_", "", name)


def link(item: Item) -> str:
    """Return the address of a post or comment, or "" if its ids are not ones that Reddit gives."""
    post = item.post or item.name
    if not (_FULLNAME.fullmatch(post) and _FULLNAME.fullmatch(item.name)):
        return ""
    thread = f"https://www.reddit.com/comments/{short_id(post)}/"
    return f"{thread}-/{short_id(item.name)}/" if item.post else thread


def mention(person: str) -> str:
    return f"u/{person}"


def linked_person(text: str) -> str | None:
    """Return the user whose profile the text is the address of, in lower case, or None."""
    found = _PROFILE.match(text.strip().lower())
    return found[1] if found else None


def linked_item(text: str) -> str | None:
    """Return the fullname that the text is, or that of the first item that it links to."""
    text = text.strip().lower()
    if _FULLNAME.fullmatch(text):
        return text
    found = _LINK.search(text)
    if not found:
        return None
    return f"t1_{found['comment']}" if found["comment"] else f"t3_{found['post']}"


def share_path(text: str) -> str | None:
    """Return the path of the first share link in the text. Only Reddit knows where one leads."""
    found = _SHARE_PATH.search(text)
    return found[0] if found else None


def wiki_link(community: str, page: str) -> str:
    """Return the address of a page of the old wiki, which is the one that the API writes to."""
    return f"https://old.reddit.com/r/{community}/wiki/{page}"
