"""The Reddit endpoints that Updraft uses.

They are called by path, because asyncpraw's models make extra requests and its streams drop bursts.
"""

from collections.abc import Sequence
from typing import Self

from bot.forum import PAGE_SIZE, Page, Priority, Snapshot, Thread, UnavailableError
from bot.reddit.budget import WINDOW_S, Budget
from bot.reddit.desk import Desk
from bot.reddit.names import link, linked_item
from bot.reddit.settings import RedditSettings
from bot.reddit.things import page_from
from bot.reddit.transport import Transport
from bot.secrets import Secrets
from pipeline.clock import Clock
from pipeline.items import Item, Kind


class Reddit(Desk):
    link = staticmethod(link)
    linked_item = staticmethod(linked_item)

    def __init__(self, settings: RedditSettings, secrets: Secrets, clock: Clock) -> None:
        self.budget = Budget(clock)
        self._api = Transport(settings, secrets, self.budget)
        self._account = ""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._api.close()

    @property
    def requests_per_s(self) -> float:
        return self.budget.quota / WINDOW_S

    @property
    def quota(self) -> tuple[float, float]:
        return self.budget.quota, max(0, self.budget.remaining)

    def wait_s(self, priority: Priority) -> float:
        return self.budget.wait_s(priority)

    async def sign_in(self) -> str:
        if not self._account:
            match await self._api.get("/api/v1/me", Priority.POLL):
                case {"name": str(name)}:
                    self._account = name
                case _:
                    raise UnavailableError("an answer that does not name the account")
        return self._account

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

    async def flair_templates(self, community: str) -> dict[str, str]:
        """The text of each post flair template, by id."""
        match await self._api.get(f"/r/{community}/api/link_flair_v2", Priority.POLL):
            case list(templates):
                return {template["id"]: template["text"] for template in templates}
        raise UnavailableError("an answer that is not a list of templates")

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

    async def thread(self, post: str) -> Thread:
        path = f"/comments/{post.removeprefix('t3_')}/"
        match await self._api.get(path, Priority.ACT, depth=1, limit=PAGE_SIZE, sort="new"):
            case [posts, comments] if found := page_from(posts).snapshots:
                return Thread(found[0], page_from(comments).snapshots)
        raise UnavailableError("an answer that is not a thread")

    async def own_reply(self, parent: Item) -> str | None:
        path, after = f"/user/{await self.sign_in()}/comments/", None
        while True:
            page = page_from(
                await self._api.get(path, Priority.ACT, sort="new", limit=PAGE_SIZE, after=after)
            )
            for snapshot in page.snapshots:
                if snapshot.item.parent == parent.name:
                    return snapshot.item.name
            if not (after := page.after) or not page.snapshots or snapshot.item.created < parent.created:
                return None

    async def own_votes(self, *, up: bool) -> list[Item]:
        """The posts that the account's owner voted up, or down. Reddit lists about the last thousand."""
        path, after = f"/user/{await self.sign_in()}/{'upvoted' if up else 'downvoted'}/", None
        posts: list[Item] = []
        while True:
            page = page_from(await self._api.get(path, Priority.POLL, limit=PAGE_SIZE, after=after))
            posts += (snapshot.item for snapshot in page.snapshots)
            if not (after := page.after):
                return posts

    async def set_flair(self, post: Item, text: str, template: str) -> None:
        api = f"/r/{post.community}/api"
        if template:
            await self._api.post(f"{api}/selectflair/", link=post.name, text=text, flair_template_id=template)
        else:
            await self._api.post(f"{api}/flair/", link=post.name, text=text, css_class="")

    async def reply(self, parent: str, text: str) -> str | None:
        match await self._api.post("/api/comment/", thing_id=parent, text=text):
            case {"json": {"data": {"things": [{"data": {"name": str(name)}}]}}}:
                return name
        return None

    async def edit(self, comment: str, text: str) -> None:
        await self._api.post("/api/editusertext/", thing_id=comment, text=text)

    async def distinguish(self, comment: str, *, sticky: bool) -> None:
        await self._api.post("/api/distinguish/", id=comment, how="yes", sticky=sticky or None)
