"""Labels, links and mentions for any forum's communities, items and people. Nothing needs a connection.

On an instance, the name of a community or person includes "@" and a host. On Reddit it never does.
"""

import re

from bot.forums.instance import names as instance
from bot.forums.reddit import names as reddit
from pipeline.files.reddit import FORUM as REDDIT
from pipeline.items import Item
from pipeline.names import user_name


def community_label(community: str) -> str:
    """Return a community as people on its forum write it: "r/python" or "!gardening@host"."""
    return instance.community_label(community) if "@" in community else reddit.community_label(community)


def front_page_label(community: str) -> str:
    """Return what the front page of the community's whole forum is called."""
    return "the server's front page" if "@" in community else reddit.FRONT_PAGE


def has_flair_list(community: str) -> bool:
    """Whether a post there can have several flairs, so that the bot's may stand beside the author's."""
    return "@" in community


def short_id(name: str) -> str:
    """Return the id that an item or message has within its forum, for use in a subject line."""
    return instance.short_id(name) if instance.parse(name) else reddit.short_id(name)


def link(item: Item) -> str:
    """Return an item's address, or "" if it is not known.

    It is built from ids alone, so nothing that a user wrote ever becomes a link.
    """
    return reddit.link(item) if item.forum == REDDIT else instance.link(item.name)


def wiki_link(community: str, page: str) -> str:
    """Return the address of a wiki page. Only Reddit has a wiki."""
    return reddit.wiki_link(community, page)


def linked_item(text: str) -> str | None:
    """Return the name of the first item that the text links to or names, or None."""
    return reddit.linked_item(text) or instance.linked_item(text)


def has_link(text: str) -> bool:
    """Whether the text holds something that `Reader.resolve_link` may lead to an item."""
    return bool(linked_item(text) or reddit.share_path(text) or instance.linked_address(text))


def person_name(written: str) -> str:
    """Return a person as `Item.author` gives them, in lower case, from a name, mention or profile link."""
    return reddit.linked_person(written) or instance.linked_person(written) or user_name(written)


def mention(person: str) -> str:
    """Return how to mention a person: "u/ann" or "@ann@host"."""
    return instance.mention(person) if "@" in person else reddit.mention(person)


def is_mentioned(text: str, person: str) -> bool:
    return _mention_pattern(person).search(text) is not None


def without_mention(text: str, person: str) -> str:
    return _mention_pattern(person).sub("", text)


def _mention_pattern(person: str) -> re.Pattern[str]:
    """Match a mention in any case. Editors escape its underscores, and may make a Markdown link of it."""
    written = re.escape(mention(person)).replace("_", r"\\?_")
    plain = rf"(?<!\w)/?{written}(?![\w@-]|[.:]\w)"
    return re.compile(rf"\[{plain}\]\([^)\s]*\)|{plain}", re.IGNORECASE)
