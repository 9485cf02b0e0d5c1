"""Writes about an item: flair, replies and reports."""

import re
import zlib

from bot.forums.base import Priority, RefusedError, Thread, UnavailableError, require
from bot.forums.instance import names
from bot.forums.instance.dialects import PAGE_SIZE
from bot.forums.instance.paging import read_entries, read_page
from bot.forums.instance.reading import ItemReader, snapshot_from
from bot.forums.instance.schema import ItemAnswer
from bot.forums.instance.session import Session, before_writing
from pipeline.files.instance import Name, Tag, View
from pipeline.items import Item

_LONGEST_REASON = 255
_MOST_THREAD_PAGES = 100
_LONGEST_TAG_NAME = 20


class InstanceFlairer:
    """Sets flair on PieFed, and tags on Lemmy 1.0. Both are chosen from the community's list."""

    merges = True

    def __init__(self, session: Session, reader: ItemReader) -> None:
        self._session, self._reader = session, reader

    async def set_flair(self, post: Item, text: str, template: str, *, replaces: str = "") -> None:
        """Put the choice with this text beside the post's other flair, creating the choice if need be.

        There are no templates here. The server takes the post's whole list, so it is read just before.
        """
        session = self._session
        route = require((await session.open_to_write()).set_tags)
        added = [await before_writing(self._choice(post.community, text))] if text else []
        view = await before_writing(self._reader.view(post.name, Priority.ACT))
        if view is None:
            raise RefusedError("the post is gone")
        present = {tag.id for tag in view.tags}
        wanted = {tag.id for tag in view.tags if tag.text != replaces} | {tag.id for tag in added}
        if wanted == present:
            return
        await session.write(route, object, post_id=view.post.id, tags=sorted(wanted))
        # PieFed answers 200 to a list that it did not take.
        view = await self._reader.view(post.name, Priority.ACT)
        if view and not wanted <= {tag.id for tag in view.tags}:
            raise UnavailableError("the server did not keep the flair")

    async def _choice(self, community: str, text: str) -> Tag:
        found = (await self._reader.community(community, Priority.ACT)).community_view
        for tag in found.tags:
            if tag.text == text:
                return tag
        # Servers refuse a second choice of one name, so this write cannot double.
        route, name = require(self._session.dialect.create_tag), _tag_name(text)
        return await self._session.write(
            route, Tag, community_id=found.community.id, name=name, display_name=text
        )


def _tag_name(text: str) -> str:
    """Return a name that Lemmy accepts: a few ASCII letters and digits, different for each text."""
    checksum = f"{zlib.crc32(text.encode()):08x}"
    words = re.sub(r"[^a-z0-9]+", "_", text.lower())
    return f"{words[: _LONGEST_TAG_NAME - len(checksum) - 1]}_{checksum}"


class InstanceReplier:
    def __init__(self, session: Session, reader: ItemReader) -> None:
        self._session, self._reader = session, reader

    async def thread(self, post: str) -> Thread:
        session, view = self._session, await self._reader.view(post, Priority.ACT)
        if view is None:
            raise RefusedError("the post is gone")
        route = session.dialect.top_level_comments
        comments, _ = await read_page(
            session, route, View, Priority.ACT, limit=PAGE_SIZE, after=None, post_id=view.post.id
        )
        return Thread(
            snapshot_from(view, session.host), [snapshot_from(comment, session.host) for comment in comments]
        )

    async def own_reply(self, parent: Item) -> str | None:
        session = self._session
        route, bot = (await session.open()).comments, session.account.person.id
        search = {"post_id": _id(parent.post or parent.name), "creator_id": bot}
        async for view in read_entries(
            session, route, View, Priority.ACT, most_pages=_MOST_THREAD_PAGES, **search
        ):
            # Lemmy 0.19 cannot search by author.
            if view.creator.id == bot and view.item(session.host).parent == parent.name:
                return str(Name(session.host, "comment", view.subject.id))
        return None

    async def reply(self, parent: str, text: str) -> str | None:
        session, parts = self._session, require(names.parse(parent))
        dialect, place = await session.open_to_write(), {"post_id": parts.id}
        if parts.kind == "comment":
            view = await before_writing(self._reader.view(parent, Priority.ACT))
            if view is None:
                raise RefusedError("the comment is gone")
            place = {"post_id": view.post.id, "parent_id": parts.id}
        answer = await session.write(dialect.reply, ItemAnswer, content=text, **place)
        return str(Name(session.host, "comment", answer.view.subject.id))

    async def distinguish(self, comment: str, *, sticky: bool) -> None:
        """Mark the comment as a moderator's. Lemmy then always shows it first, and `sticky` has no effect."""
        dialect = await self._session.open_to_write()
        await self._session.write(dialect.distinguish, object, comment_id=_id(comment))

    async def edit(self, comment: str, text: str) -> None:
        dialect = await self._session.open_to_write()
        await self._session.write(dialect.edit, object, comment_id=_id(comment), content=text)


class InstanceReporter:
    def __init__(self, session: Session) -> None:
        self._session = session

    async def report(self, name: str, reason: str) -> None:
        dialect, parts = await self._session.open_to_write(), require(names.parse(name))
        route = dialect.report_post if parts.kind == "post" else dialect.report_comment
        item = {f"{parts.kind}_id": parts.id}
        await self._session.write(route, object, reason=reason[:_LONGEST_REASON], **item)


def _id(name: str) -> int:
    return int(names.short_id(name))
