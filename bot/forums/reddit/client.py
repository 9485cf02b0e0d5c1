"""Reddit's Reader, which also holds its abilities.

Endpoints are called by path, because asyncpraw's models make extra requests and its streams drop bursts.
"""

import math
from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from bot.config.reddit import RedditSettings
from bot.config.secrets import Secrets
from bot.forums.base import ItemRef, Limits, Page, Priority, RefusedError, Snapshot
from bot.forums.reddit.budget import WINDOW_S, Budget
from bot.forums.reddit.messages import RedditMessenger, RedditModmail
from bot.forums.reddit.names import linked_item, share_path
from bot.forums.reddit.parsing import PAGE_SIZE, extract, page_from
from bot.forums.reddit.transport import RedirectedError, Transport
from bot.forums.reddit.writing import RedditFlairer, RedditReplier, RedditReporter, RedditWiki
from pipeline.clock import MINUTE, Clock
from pipeline.files.reddit import FORUM, hot_rank
from pipeline.items import Item, Kind

_MOST_PAGES = 15  # A listing ends after about ten.
_SHORTEST_POLL_S = 5
_FRONT_PAGE_LASTS_S = 5 * MINUTE


class _Moderator(Struct):
    name: str
    mod_permissions: set[str] = set()


class Reddit:
    name = FORUM

    def __init__(self, settings: RedditSettings, secrets: Secrets, clock: Clock) -> None:
        self.budget = Budget(clock)
        self._api = Transport(settings, secrets, self.budget, clock)
        self._clock = clock
        self._front_page: dict[str, str] = {}  # Each post's subreddit, by the post's name.
        self._front_page_read_at = -math.inf
        self.flairer = RedditFlairer(self._api)
        self.replier = RedditReplier(self._api)
        self.reporter = RedditReporter(self._api)
        self.modmail = RedditModmail(self._api)
        self.wiki = RedditWiki(self._api)
        self.messenger = RedditMessenger(self._api)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._api.close()

    @property
    def limits(self) -> Limits:
        return Limits(
            page_size=PAGE_SIZE,
            most_pages=_MOST_PAGES,
            shortest_poll_s=_SHORTEST_POLL_S,
            quiet_poll_s=_SHORTEST_POLL_S,
            reread_size=PAGE_SIZE,
            requests_per_reread=1 / PAGE_SIZE,
            requests_per_s=self.budget.quota / WINDOW_S,
            quota=self.budget.quota,
            quota_left=max(0, self.budget.remaining),
        )

    @property
    def clock_offset_s(self) -> float | None:
        return self._api.clock_offset_s

    def hot_rank(self, score: float, created: float, now: float) -> float:
        return hot_rank(score, created, now)

    def wait_s(self, priority: Priority) -> float:
        return self.budget.wait_s(priority)

    async def sign_in(self) -> str:
        return await self._api.account()

    async def newest(
        self, community: str, kind: Kind, *, limit: int, after: str | None, priority: Priority
    ) -> Page:
        path = f"/r/{community}/new" if kind == "post" else f"/r/{community}/comments/"
        return page_from(await self._api.get(path, priority, limit=limit, after=after))

    async def look_up(self, names: Sequence[str], priority: Priority) -> dict[str, Snapshot]:
        if len(names) > PAGE_SIZE:  # Reddit would answer with nothing, as if all were missing.
            raise ValueError(f"{len(names)} names are more than one request can look up")
        page = page_from(await self._api.get("/api/info/", priority, id=",".join(names)))
        return {snapshot.item.name: snapshot for snapshot in page.snapshots}

    async def reread(self, items: Sequence[ItemRef], priority: Priority) -> dict[str, Snapshot]:
        return await self.look_up([item.name for item in items], priority)

    async def moderator_names(self, community: str) -> set[str]:
        return set(await self.permissions(community))

    async def full_moderators(self, community: str) -> set[str]:
        return {name for name, held in (await self.permissions(community)).items() if "all" in held}

    async def permissions(self, community: str) -> dict[str, set[str]]:
        """Return each moderator's permissions, by name in lower case. "all" stands for every one."""
        answer = await self._api.get(f"/r/{community}/about/moderators/", Priority.ACT)
        moderators = extract(answer, list[_Moderator], "data", "children")
        return {moderator.name.lower(): moderator.mod_permissions for moderator in moderators}

    async def front_page(self, community: str) -> set[str]:
        """The first page of r/all and of r/popular. One reading serves every subreddit for a while."""
        if self._clock.now() - self._front_page_read_at >= _FRONT_PAGE_LASTS_S:
            posts = []
            for listing in ("all", "popular"):
                answer = await self._api.get(f"/r/{listing}/hot", Priority.SPARE, limit=PAGE_SIZE)
                posts += [snapshot.item for snapshot in page_from(answer).snapshots]
            self._front_page = {post.name: post.community for post in posts}
            self._front_page_read_at = self._clock.now()
        return {name for name, home in self._front_page.items() if home == community}

    async def resolve_link(self, text: str) -> str | None:
        if name := linked_item(text):
            return name
        if path := share_path(text):
            try:
                await self._api.get(path, Priority.ACT)
            except RedirectedError as redirect:
                return linked_item(redirect.location)
            except RefusedError:
                return None
        return None

    @property
    def scopes(self) -> set[str]:
        """The token's scopes, once signed in. "*" stands for all."""
        return self._api.scopes

    async def own_votes(self, *, up: bool) -> list[Item]:
        """The posts that the account's owner voted up, or down. Reddit lists about the last thousand."""
        path, after = f"/user/{await self.sign_in()}/{'upvoted' if up else 'downvoted'}/", None
        posts: list[Item] = []
        while True:
            page = page_from(await self._api.get(path, Priority.POLL, limit=PAGE_SIZE, after=after))
            posts += (snapshot.item for snapshot in page.snapshots)
            if not (after := page.after):
                return posts
