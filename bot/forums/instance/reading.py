"""Reads communities, their listings and their items."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from bot.forums.base import ItemRef, Page, Priority, RefusedError, Snapshot, UnavailableError
from bot.forums.instance import names
from bot.forums.instance.dialects import PAGE_SIZE
from bot.forums.instance.errors import MissingError
from bot.forums.instance.paging import read_page
from bot.forums.instance.schema import CommunityAnswer, ItemAnswer, Listing, Resolved
from bot.forums.instance.session import Session
from pipeline.clock import HOUR, MINUTE
from pipeline.files.instance import Name, View
from pipeline.items import Item, Kind

_FETCHED_SINGLY = 3  # So few items cost the server less one by one than a page does.
_MOST_FAILURES = 3  # In a row, for one item, while the server otherwise works.
_FRONT_PAGE_SIZE = 20
_FRONT_PAGE_LASTS_S = 15 * MINUTE
_MOST_BOOKMARKS = 200  # For each listing.
_BOOKMARK_LASTS_S = HOUR  # New items push old ones down, so a numbered page drifts.


class _Bookmark(NamedTuple):
    """A place in a listing, below which the items are older than `created`."""

    created: float
    cursor: str
    made_at: float


class ItemReader:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._community_ids: dict[str, int] = {}
        self._failures: Counter[str] = Counter()  # By item.
        self._front_page: list[Item] = []
        self._front_page_read_at = -math.inf
        self._bookmarks: defaultdict[tuple[str, Kind], deque[_Bookmark]] = defaultdict(
            lambda: deque(maxlen=_MOST_BOOKMARKS)
        )

    async def community(self, community: str, priority: Priority) -> CommunityAnswer:
        """Return a community with its moderators and tags. Raises MissingError if the server lacks it."""
        session = self._session
        dialect, name = await session.open(), community.removesuffix(f"@{session.host}")
        try:
            answer = await session.read(dialect.community, CommunityAnswer, priority, name=name)
        except MissingError:
            raise MissingError(f"{session.host} knows no such community", lasting=True) from None
        found = answer.community_view.community
        if found.deleted or found.removed:
            raise MissingError("the community is deleted or removed", lasting=True)
        self._community_ids[community] = found.id
        return answer

    async def newest(
        self, community: str, kind: Kind, *, limit: int, after: str | None, priority: Priority
    ) -> Page:
        session = self._session
        if community not in self._community_ids:  # Asked by name, PieFed lists nothing, or everything.
            await self.community(community, priority)
        dialect = await session.open()
        route = dialect.posts if kind == "post" else dialect.comments
        views, after = await read_page(
            session,
            route,
            View,
            priority,
            limit=limit,
            after=after,
            community_id=self._community_ids[community],
        )
        return Page([snapshot_from(view, session.host) for view in views], after)

    async def view(self, name: str, priority: Priority) -> View | None:
        """Fetch one item by its id. Returns None if the server says that it has no such item."""
        session, parts = self._session, names.parse(name)
        if parts is None or parts.host != session.host:
            return None
        dialect = await session.open()
        route = dialect.post if parts.kind == "post" else dialect.comment
        try:
            return (await session.read(route, ItemAnswer, priority, id=parts.id)).view
        except MissingError:
            return None

    async def look_up(self, wanted: Sequence[str], priority: Priority) -> dict[str, Snapshot]:
        views = {name: await self.view(name, priority) for name in wanted}
        return {name: snapshot_from(view, self._session.host) for name, view in views.items() if view}

    async def reread(self, items: Sequence[ItemRef], priority: Priority) -> dict[str, Snapshot]:
        """Find what the listings hold. Listings leave out items for many reasons, so fetch the rest by id."""
        listings: defaultdict[tuple[str, Kind], dict[str, float]] = defaultdict(dict)
        for item in items:
            listings[item.community, item.kind][item.name] = item.created
        found: dict[str, Snapshot] = {}
        for (community, kind), wanted in listings.items():
            with suppress(RefusedError, UnavailableError):
                found |= await self._find_in_listing(community, kind, wanted, priority)
        return found | await self._confirm([item.name for item in items if item.name not in found], priority)

    async def _confirm(self, wanted: Sequence[str], priority: Priority) -> dict[str, Snapshot]:
        """As `look_up`, but an item that a working server refuses, or keeps failing on, is left out.

        Otherwise one such item would hold up all the others for good.
        """
        found: dict[str, Snapshot] = {}
        has_checked_server = False
        for name in wanted:
            try:
                found |= await self.look_up([name], priority)
            except RefusedError:
                if not has_checked_server:
                    await self._require_working_server(priority)
                    has_checked_server = True
            except UnavailableError:
                await self._require_working_server(priority)
                self._failures[name] += 1
                if self._failures[name] < _MOST_FAILURES:
                    raise
            else:
                del self._failures[name]
        return found

    async def _require_working_server(self, priority: Priority) -> None:
        """Raise a ForumError unless the server lists posts, so that no outage passes for a deletion."""
        dialect = await self._session.open()
        await self._session.read(dialect.front_page, Listing, priority, limit=1)

    async def _find_in_listing(
        self, community: str, kind: Kind, wanted: dict[str, float], priority: Priority
    ) -> dict[str, Snapshot]:
        """Page down to the wanted items, given by name with their times, while that promises to pay."""
        now, bookmarks = self._session.clock.now(), self._bookmarks[community, kind]
        newest = max(wanted.values())
        above = [
            mark for mark in bookmarks if mark.created > newest and now - mark.made_at < _BOOKMARK_LASTS_S
        ]
        after = min(above).cursor if above else None
        found: dict[str, Snapshot] = {}
        pages_in_vain = 0
        while len(wanted) > max(_FETCHED_SINGLY, pages_in_vain):
            page = await self.newest(community, kind, limit=PAGE_SIZE, after=after, priority=priority)
            hits = {seen.item.name: seen for seen in page.snapshots if seen.item.name in wanted}
            found |= hits
            pages_in_vain += not hits
            times = [seen.item.created for seen in page.snapshots if not seen.stickied]
            reached, after = min(times, default=math.inf), page.after
            if after is None:
                break
            bookmarks.append(_Bookmark(reached, after, now))
            wanted = {name: time for name, time in wanted.items() if name not in hits and time <= reached}
        return found

    async def front_page(self) -> list[Item]:
        """Return the posts that a visitor to the server sees first."""
        session = self._session
        if session.clock.now() - self._front_page_read_at < _FRONT_PAGE_LASTS_S:
            return self._front_page
        dialect, order = await session.open(), {}
        if session.site.site_view:
            defaults = session.site.site_view.local_site
            order = {"type_": defaults.default_post_listing_type, "sort": defaults.default_sort_type}
        views, _ = await read_page(
            session, dialect.front_page, View, Priority.SPARE, limit=_FRONT_PAGE_SIZE, after=None, **order
        )
        self._front_page = [view.item(session.host) for view in views]
        self._front_page_read_at = session.clock.now()
        return self._front_page

    async def resolve_link(self, text: str) -> str | None:
        """Return this server's name for the item that the text links to, here or on its home server."""
        session, name = self._session, names.linked_item(text)
        if name is None or name.startswith(f"{session.host}/"):
            return name
        dialect = await session.open()
        try:
            # For a visitor, the server looks only among its own copies, and fetches nothing.
            found = await session.read_anonymously(
                dialect.resolve, Resolved, Priority.ACT, q=names.linked_address(text)
            )
        except RefusedError:
            return None
        if found.comment:
            return str(Name(session.host, "comment", (found.comment.comment or found.comment).id))
        return str(Name(session.host, "post", (found.post.post or found.post).id)) if found.post else None


def snapshot_from(view: View, host: str) -> Snapshot:
    if view.gone:
        return Snapshot(view.item(host), score=None, gone=True, author_deleted=view.creator.deleted)
    counts, is_post = view.counts, view.comment is None
    votes = counts.upvotes + counts.downvotes
    return Snapshot(
        view.item(host),
        score=counts.score,
        comments=counts.comments,
        ratio=counts.upvotes / votes if votes else None,
        edited=view.edited,
        locked=view.subject.locked or view.post.locked,
        stickied=is_post and view.post.featured_community,
        flairs=tuple(tag.text for tag in view.tags if is_post),
        reports=counts.unresolved_report_count,
    )
