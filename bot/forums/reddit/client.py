"""Reddit's Reader, which also holds its abilities.

Endpoints are called by path, because asyncpraw's models make extra requests and its streams drop bursts.
"""

from collections.abc import Sequence
from typing import Any, Self

from bot.config.reddit import RedditSettings
from bot.config.secrets import Secrets
from bot.forums.base import ItemRef, Limits, Page, Priority, Snapshot, UnavailableError
from bot.forums.reddit.budget import WINDOW_S, Budget
from bot.forums.reddit.messages import RedditMessenger, RedditModmail
from bot.forums.reddit.parsing import PAGE_SIZE, extract, page_from
from bot.forums.reddit.transport import Transport
from bot.forums.reddit.writing import RedditFlairer, RedditReplier, RedditReporter, RedditWiki
from pipeline.clock import Clock
from pipeline.files.reddit import FORUM, hot_rank
from pipeline.items import Item, Kind

_MOST_PAGES = 15  # A listing ends after about ten.
_SHORTEST_POLL_S = 5


class Reddit:
    name = FORUM

    def __init__(self, settings: RedditSettings, secrets: Secrets, clock: Clock) -> None:
        self.budget = Budget(clock)
        self._api = Transport(settings, secrets, self.budget)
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
        answer = await self._api.get(f"/r/{community}/about/moderators/", Priority.ACT)
        return {
            str(child.get("name")).lower()
            for child in extract(answer, list[dict[str, Any]], "data", "children")
        }

    @property
    def scopes(self) -> set[str]:
        """Those of the token, once signed in. "*" stands for all."""
        return self._api.scopes

    async def own_permissions(self, community: str) -> set[str] | None:
        """None if the bot is not a moderator there. "all" stands for every one."""
        path, account = f"/r/{community}/about/moderators/", await self.sign_in()
        match await self._api.get(path, Priority.POLL, user=account):
            case {"data": {"children": []}}:
                return None
            case {"data": {"children": [{"mod_permissions": list(permissions)}]}}:
                return set(permissions)
        raise UnavailableError("an answer that is not a list of moderators")

    async def own_votes(self, *, up: bool) -> list[Item]:
        """The posts that the account's owner voted up, or down. Reddit lists about the last thousand."""
        path, after = f"/user/{await self.sign_in()}/{'upvoted' if up else 'downvoted'}/", None
        posts: list[Item] = []
        while True:
            page = page_from(await self._api.get(path, Priority.POLL, limit=PAGE_SIZE, after=after))
            posts += (snapshot.item for snapshot in page.snapshots)
            if not (after := page.after):
                return posts
