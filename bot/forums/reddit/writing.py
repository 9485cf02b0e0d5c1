"""What the bot writes in a subreddit: flair, replies, reports and the wiki."""

from bot.forums.base import Priority, RefusedError, Thread, UnavailableError
from bot.forums.reddit.parsing import PAGE_SIZE, extract, page_from
from bot.forums.reddit.transport import Transport
from pipeline.items import Item

_MODERATORS_ONLY = 2  # A wiki page's permission level.


class RedditFlairer:
    merges = False

    def __init__(self, api: Transport) -> None:
        self._api = api

    async def flair_templates(self, community: str) -> dict[str, str]:
        """The text of each post flair template, by id."""
        match await self._api.get(f"/r/{community}/api/link_flair_v2", Priority.POLL):
            case list(templates):
                return {template["id"]: template["text"] for template in templates}
        raise UnavailableError("an answer that is not a list of templates")

    async def set_flair(self, post: Item, text: str, template: str, *, replaces: str = "") -> None:
        api = f"/r/{post.community}/api"
        if template:
            await self._api.post(f"{api}/selectflair/", link=post.name, text=text, flair_template_id=template)
        else:
            await self._api.post(f"{api}/flair/", link=post.name, text=text, css_class="")


class RedditReplier:
    def __init__(self, api: Transport) -> None:
        self._api = api

    async def thread(self, post: str) -> Thread:
        path = f"/comments/{post.removeprefix('t3_')}/"
        match await self._api.get(path, Priority.ACT, depth=1, limit=PAGE_SIZE, sort="new"):
            case [posts, comments] if found := page_from(posts).snapshots:
                return Thread(found[0], page_from(comments).snapshots)
        raise UnavailableError("an answer that is not a thread")

    async def own_reply(self, parent: Item) -> str | None:
        path, after = f"/user/{await self._api.account()}/comments/", None
        while True:
            page = page_from(
                await self._api.get(path, Priority.ACT, sort="new", limit=PAGE_SIZE, after=after)
            )
            for snapshot in page.snapshots:
                if snapshot.item.parent == parent.name:
                    return snapshot.item.name
            if not (after := page.after) or not page.snapshots or snapshot.item.created < parent.created:
                return None

    async def reply(self, parent: str, text: str) -> str | None:
        match await self._api.post("/api/comment/", thing_id=parent, text=text):
            case {"json": {"data": {"things": [{"data": {"name": str(name)}}]}}}:
                return name
        return None

    async def edit(self, comment: str, text: str) -> None:
        await self._api.post("/api/editusertext/", thing_id=comment, text=text)

    async def distinguish(self, comment: str, *, sticky: bool) -> None:
        await self._api.post("/api/distinguish/", id=comment, how="yes", sticky=sticky or None)


class RedditReporter:
    def __init__(self, api: Transport) -> None:
        self._api = api

    async def report(self, name: str, reason: str) -> None:
        await self._api.post("/api/report/", id=name, reason=reason)


class RedditWiki:
    def __init__(self, api: Transport) -> None:
        self._api = api

    async def read_wiki(self, community: str, page: str) -> str | None:
        try:
            answer = await self._api.get(f"/r/{community}/wiki/{page}", Priority.ACT)
        except RefusedError as error:
            if "PAGE_NOT_" in str(error):
                return None
            raise
        return extract(answer, str, "data", "content_md")

    async def write_wiki(self, community: str, page: str, text: str) -> None:
        await self._api.post(f"/r/{community}/api/wiki/edit", page=page, content=text)

    async def restrict_wiki(self, community: str, page: str) -> None:
        path = f"/r/{community}/wiki/settings/{page}"
        answer = await self._api.post(path, permlevel=_MODERATORS_ONLY, listed=False)
        if extract(answer, int, "data", "permlevel") != _MODERATORS_ONLY:
            raise RefusedError("the wiki page stayed public", lasting=True)
