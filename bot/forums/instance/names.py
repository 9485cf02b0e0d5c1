"""Names of and links to an instance's items, communities and people. Nothing here needs a connection."""

import re

from bot.config.instance import LOOPBACK_HOSTS
from pipeline.files.instance import Name

_HOST = r"(?P<host>[a-z0-9][a-z0-9.-]{0,252}(?::[0-9]{1,5})?)"
_ID = r"[0-9]{1,18}\b"
_NAME = re.compile(rf"{_HOST}/(?P<kind>[a-z]+)/(?P<id>{_ID})")
_ITEM_LINK = re.compile(
    rf"(?:https?://|^){_HOST}/(?:"
    rf"comment/(?P<comment>{_ID})"
    rf"|post/(?P<post>{_ID})(?:/(?:comment/)?(?P<reply>{_ID}))?"
    rf"|c/[^/\s]{{1,300}}/p/(?P<titled_post>{_ID})"
    rf")(?:[^\s#)>\]]{{0,300}}#comment[_-](?P<anchor>{_ID}))?"
)
_PERSON_LINK = re.compile(rf"https?://{_HOST}/u/(?P<name>[^/?#\s]+)")


def parse(name: str) -> Name | None:
    """Return the parts of a name, or None if it is not one from an instance."""
    found = _NAME.fullmatch(name)
    return Name(found["host"], found["kind"], int(found["id"])) if found else None


def short_id(name: str) -> str:
    return name.rpartition("/")[2]


def community_label(community: str) -> str:
    return f"!{community}"


def mention(person: str) -> str:
    return f"@{person}"


def link(name: str) -> str:
    """Return the address of a post or comment, or "" if the name is not one from an instance."""
    parts = parse(name)
    if parts is None:
        return ""
    scheme = "http" if parts.host.partition(":")[0] in LOOPBACK_HOSTS else "https"
    return f"{scheme}://{parts}"


def linked_item(text: str) -> str | None:
    """Return the name of the first item that the text links to or names, on whichever server."""
    found = _ITEM_LINK.search(text.strip().lower().replace("\\", ""))
    if not found:
        return None
    comment = found["anchor"] or found["comment"] or found["reply"]
    if comment:
        return str(Name(found["host"], "comment", int(comment)))
    return str(Name(found["host"], "post", int(found["post"] or found["titled_post"])))


def linked_address(text: str) -> str:
    """Return the first web address in the text, or "" if it has none."""
    found = re.search(r"https?://[^\s<>()\[\]?#]{1,1000}", text.replace("\\", ""))
    return found[0].rstrip(".,") if found else ""


def linked_person(text: str) -> str | None:
    """Return "name@home" for the address of a profile, or None for any other text."""
    found = _PERSON_LINK.match(text.strip().lower())
    if not found:
        return None
    return found["name"] if "@" in found["name"] else f"{found['name']}@{found['host']}"
