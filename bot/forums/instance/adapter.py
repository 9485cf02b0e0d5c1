"""The forum that an instance is, put together from its parts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from bot.config.instance import InstanceSettings
from bot.forums.base import ItemRef, Limits, Page, Priority, Snapshot
from bot.forums.instance.dialects import PAGE_SIZE
from bot.forums.instance.messages import InstanceMessenger, InstanceModmail
from bot.forums.instance.reading import ItemReader
from bot.forums.instance.session import Session
from bot.forums.instance.writing import InstanceFlairer, InstanceReplier, InstanceReporter
from pipeline.clock import Clock
from pipeline.items import Kind

_MOST_PAGES = 100  # About 4,500 items of a kind: plenty for a first model, and all that Lemmy 0.19 lists.
_SHORTEST_POLL_S = 15
# Ten quiet communities have 20 listings. This makes them 8 requests a minute, which leaves room under
# 15 for the inbox, re-reads and the rest.
_QUIET_POLL_S = 150
_REREAD_SIZE = 200
_REQUESTS_PER_REREAD = 0.1  # From 1/45 in a busy listing to 1 for an item that is due alone.


class Instance:
    """A PieFed or Lemmy server. With no `username` it only reads. Use it with `async with`.

    `token_file` is where the sign-in is kept between runs. Unless `sets_up_account` is False, `sign_in`
    marks the account as a bot and has it shown every item.
    """

    wiki = None

    def __init__(
        self,
        settings: InstanceSettings,
        username: str,
        password: str,
        clock: Clock,
        token_file: Path | None = None,
        *,
        sets_up_account: bool = True,
    ) -> None:
        self.name = settings.host
        self.session = session = Session(settings, username, password, clock, token_file)
        self.reader = reader = ItemReader(session)
        self._budget = session.transport.budget
        self._flairer = InstanceFlairer(session, reader) if username else None
        self.replier = InstanceReplier(session, reader) if username else None
        self.reporter = InstanceReporter(session) if username else None
        self.modmail = InstanceModmail(session, reader) if username else None
        self.messenger = InstanceMessenger(session) if username else None
        self._sets_up_account = sets_up_account
        self._account = ""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.session.transport.close()

    @property
    def flairer(self) -> InstanceFlairer | None:
        return self._flairer if self.session.dialect.set_tags else None

    @property
    def limits(self) -> Limits:
        return Limits(
            page_size=PAGE_SIZE,
            most_pages=_MOST_PAGES,
            shortest_poll_s=_SHORTEST_POLL_S,
            quiet_poll_s=_QUIET_POLL_S,
            reread_size=_REREAD_SIZE,
            requests_per_reread=_REQUESTS_PER_REREAD,
            requests_per_s=self._budget.per_s,
            quota=self._budget.capacity,
            quota_left=max(0, self._budget.tokens),
        )

    @property
    def clock_offset_s(self) -> float | None:
        return self.session.transport.clock_offset_s

    def hot_rank(self, score: float, created: float, now: float) -> float:
        return self.session.dialect.hot_rank(score, created, now)

    def wait_s(self, priority: Priority) -> float:
        return self._budget.wait_s(priority)

    async def sign_in(self) -> str:
        """Return "name@host", or "" with no account."""
        if not self._account:
            await self.session.open()
            if self.session.has_account:
                if self._sets_up_account:
                    await self.session.set_up_account()
                self._account = self.session.account.person.full_name(self.name)
        return self._account

    async def newest(
        self, community: str, kind: Kind, *, limit: int, after: str | None, priority: Priority
    ) -> Page:
        return await self.reader.newest(community, kind, limit=limit, after=after, priority=priority)

    async def look_up(self, names: Sequence[str], priority: Priority) -> dict[str, Snapshot]:
        return await self.reader.look_up(names, priority)

    async def reread(self, items: Sequence[ItemRef], priority: Priority) -> dict[str, Snapshot]:
        return await self.reader.reread(items, priority)

    async def front_page(self, community: str) -> set[str]:
        return {post.name for post in await self.reader.front_page() if post.community == community}

    async def resolve_link(self, text: str) -> str | None:
        return await self.reader.resolve_link(text)

    async def moderator_names(self, community: str) -> set[str]:
        answer = await self.reader.community(community, Priority.ACT)
        return {entry.moderator.full_name(self.name) for entry in answer.moderators}

    async def full_moderators(self, community: str) -> set[str]:
        """Every moderator has every permission here."""
        return await self.moderator_names(community)
