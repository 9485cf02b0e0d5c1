"""Reading a listing from its top down to items that have been read before.

Ids are unordered, a cursor's item may be deleted, and pinned and late items stand out of order, so no
single item marks the place. Paging stops only after several old items in a row.
"""

import math
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from bot.daemon.pacing import Feed
from bot.forums.base import Limits, Priority, Reader, Snapshot, UnavailableError


class PollResult(Struct, frozen=True):
    snapshots: list[Snapshot]  # Oldest first, each once.
    exhausted: bool  # The listing, or the pages allowed, ended before the old items were reached.
    pages: int
    is_whole: bool  # The first page held all of the listing.

    @property
    def is_cut_short(self) -> bool:
        """Whether older items may exist out of reach. A listing that ends on its first page has none."""
        return self.exhausted and self.pages > 1

    @property
    def times(self) -> list[float]:
        """When the items were posted, oldest first, without pinned ones, which say nothing of the depth."""
        return [snapshot.item.created for snapshot in self.snapshots if not snapshot.stickied]

    @property
    def reached(self) -> float:
        """The posting time down to which the listing was read."""
        return min(self.times, default=math.inf)


def overlap(limits: Limits) -> int:
    """Return after how many old items in a row paging stops."""
    return max(1, limits.page_size // 10)


async def page_down(
    forum: Reader,
    feed: Feed,
    is_old: Callable[[Snapshot], bool],
    *,
    priority: Priority,
    first_page_size: int | None = None,
    most_pages: int | None = None,
) -> PollResult:
    """Read a listing. If any page fails this raises, since a part would move the cursor past the rest."""
    limits = forum.limits
    found: dict[str, Snapshot] = {}
    after = fallback = None
    size = first_page_size or limits.page_size
    exhausted, pages = True, 0
    while pages < (most_pages or limits.most_pages):
        pages += 1
        read_page = partial(
            forum.newest, feed.community, feed.kind, limit=size, after=after, priority=priority
        )
        try:
            page = await read_page()
        except UnavailableError:
            if pages == 1:
                raise
            page = await read_page()  # One dropped request should not waste all the pages before it.
        if fallback and not page.snapshots:
            # The cursor's item may have been deleted since the last page, which looks just like the end.
            after, fallback = fallback, None
            continue
        found.update((snapshot.item.name, snapshot) for snapshot in page.snapshots)
        last = [snapshot for snapshot in found.values() if not snapshot.stickied][-overlap(limits) :]
        if page.after is None:
            exhausted = not (last and is_old(last[-1]))
            break
        if len(last) == overlap(limits) and all(map(is_old, last)):
            exhausted = False
            break
        after, fallback, size = page.after, page.fallback, limits.page_size
    snapshots = sorted(found.values(), key=lambda snapshot: snapshot.item.created)
    return PollResult(snapshots, exhausted, pages, is_whole=pages == 1 and page.after is None)
