"""Labels and links for any forum's communities and items. Nothing here needs a connection."""

from bot.forums.reddit import names as reddit
from pipeline.files.reddit import FORUM as REDDIT
from pipeline.items import Item


def community_label(community: str) -> str:
    """Return a community as people on its forum write it, such as "r/python"."""
    return reddit.community_label(community)


def short_id(name: str) -> str:
    """Return the id that an item or message has within its forum, for use in a subject line."""
    return reddit.short_id(name)


def link(item: Item) -> str:
    """Return an item's address, or "" if its forum's addresses are not known.

    It is built from ids alone, so nothing that a user wrote ever becomes a link.
    """
    return reddit.link(item) if item.forum == REDDIT else ""


def linked_item(text: str) -> str | None:
    """Return the name of the first item that the text links to or names, or None."""
    return reddit.linked_item(text)
