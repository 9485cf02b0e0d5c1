"""Reading a listing from its top down to familiar ground.

Ids are unordered, an anchor may be deleted and old items resurface, so no single item marks the place.
"""

from collections.abc import Callable

from msgspec import Struct

from bot.daemon.pacing import OVERLAP, Feed
from bot.forums.base import Forum, Priority, Snapshot


class PollResult(Struct, frozen=True):
    snapshots: list[Snapshot]  # Oldest first, each once.
    exhausted: bool  # The listing ended before familiar ground was reached.
    pages: int

    @property
    def cut_short(self) -> bool:
        """One page ends for want of items. More may end anywhere: a listing moves on while it is read."""
        return self.exhausted and self.pages > 1


async def page_down(
    forum: Forum,
    feed: Feed,
    familiar: Callable[[Snapshot], bool],
    *,
    priority: Priority,
    first_page: int | None = None,
    most_pages: int | None = None,
) -> PollResult:
    """All or nothing: part of a result would move the cursor past the rest."""
    found: dict[str, Snapshot] = {}
    after, limit, exhausted, fallback = None, first_page or forum.limits.page_size, True, None
    pages = 0
    while pages < (most_pages or forum.limits.most_pages):
        pages += 1
        page = await forum.newest(feed.community, feed.kind, limit=limit, after=after, priority=priority)
        found.update((snapshot.item.name, snapshot) for snapshot in page.snapshots)
        last = list(found.values())[-OVERLAP:]
        if fallback and not page.snapshots:
            # The anchor may have been deleted since the last page, which looks just like the end.
            after, fallback = fallback, None
            continue
        fallback = page.fallback
        if page.after is None:
            exhausted = not (last and familiar(last[-1]))
            break
        if len(last) == OVERLAP and all(map(familiar, last)):
            exhausted = False
            break
        after, limit = page.after, forum.limits.page_size
    return PollResult(sorted(found.values(), key=lambda snapshot: snapshot.item.created), exhausted, pages)
