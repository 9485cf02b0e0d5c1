"""Pages through any of an instance's lists, whether the server numbers its pages or gives cursors.

Our cursor is the dialect's name and a position: the server's own cursor, or the count of entries so far.
"""

from collections.abc import AsyncIterator
from typing import Any, TypeVar

import msgspec
import structlog

from bot.forums.base import Priority, UnavailableError
from bot.forums.instance.dialects import PAGE_SIZE, Route
from bot.forums.instance.errors import MissingError
from bot.forums.instance.schema import Listing
from bot.forums.instance.session import Session

log = structlog.get_logger()

T = TypeVar("T")

# Removing an entry moves all later ones up, so that the next numbered page would skip one. Pages overlap
# by this many, which allows for as many removals between two requests.
_OVERLAP = 5


async def read_page(
    session: Session,
    route: Route,
    shape: type[T],
    priority: Priority,
    *,
    limit: int,
    after: str | None,
    **fields: Any,
) -> tuple[list[T], str | None]:
    """Return up to `limit` entries, and the cursor for those after them, which is None at the end.

    A cursor that the server no longer knows, as after an upgrade or a purge, starts the list again.
    """
    dialect, limit = session.dialect, min(limit, PAGE_SIZE)
    made_by, _, position = (after or "").partition(":")
    if made_by != dialect.name:
        position = ""
    if route.by_cursor:
        listing = await _read_by_cursor(session, route, priority, position, fields | {"limit": limit})
        # Lemmy 0.19 gives a cursor with the last page too.
        following = listing.next_page if len(listing.items) >= limit else None
    else:
        page, limit = page_covering(int(position or 0), limit)
        if page > dialect.last_page_number:
            return [], None
        listing = await session.read(route, Listing, priority, page=page, limit=limit, **fields)
        # Only some numbered lists say whether they go on.
        following = str(page * limit) if listing.next_page or len(listing.items) >= limit else None
    return _readable(listing.items, shape), following and f"{dialect.name}:{following}"


async def read_entries(
    session: Session, route: Route, shape: type[T], priority: Priority, *, most_pages: int, **fields: Any
) -> AsyncIterator[T]:
    """Yield a list's entries in order. Some may come twice."""
    after = None
    for _ in range(most_pages):
        entries, after = await read_page(
            session, route, shape, priority, limit=PAGE_SIZE, after=after, **fields
        )
        for entry in entries:
            yield entry
        if after is None:
            return


def page_covering(offset: int, limit: int) -> tuple[int, int]:
    """Return the number and size of the page that overlaps the first `offset` entries and adds the most.

    Its size is at most `limit`, unless that is too small to leave room beyond the overlap.
    """
    if not offset:
        return 1, limit
    latest_start = max(0, offset - _OVERLAP)
    sizes = range(1, max(limit, 4 * _OVERLAP) + 1)
    pages = [(latest_start // size + 1, size) for size in sizes]
    return max(pages, key=lambda page: (page[0] * page[1], page[1]))


async def _read_by_cursor(
    session: Session, route: Route, priority: Priority, cursor: str, fields: dict[str, Any]
) -> Listing:
    if cursor:
        try:
            return await session.read(route, Listing, priority, page_cursor=cursor, **fields)
        except MissingError:
            log.info("listing.restarted", path=route.path)
    return await session.read(route, Listing, priority, **fields)


def _readable(entries: list[Any], shape: type[T]) -> list[T]:
    """Leave out an odd entry, so that it blocks no others. Many at once mean that the API has changed."""
    read, errors = [], []
    for entry in entries:
        try:
            read.append(msgspec.convert(entry, shape))
        except msgspec.ValidationError as error:
            errors.append(str(error))
    if len(errors) > 1 and not read:
        raise UnavailableError(f"a list of an unexpected shape: {errors[0]}")
    if errors:
        log.warning("item.unreadable", error=errors[0], items=len(errors))
    return read
