"""The endpoints by which the bot deals with moderators: modmail, reports, the wiki and its own inbox."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from bot.forum import PAGE_SIZE, Message, Priority, RefusedError, UnavailableError
from bot.reddit.transport import Transport
from pipeline.clock import HOUR

T = TypeVar("T")

_SKEW_S = HOUR  # How far Reddit's clock may be from ours.
_MARKED_AT_ONCE = 25
_MODERATORS_ONLY = 2


class _Letter(Struct):
    name: str
    subject: str
    body: str
    created_utc: float
    author: str | None = None
    was_comment: bool = False
    subreddit: str | None = None
    parent_id: str | None = None


class _Conversation(Struct, rename="camel"):
    subject: str
    last_updated: datetime


class _Conversations(Struct, rename="camel"):
    conversation_ids: list[str]
    conversations: dict[str, _Conversation]


class Desk:
    _api: Transport

    async def moderator_names(self, community: str) -> set[str]:
        answer = await self._api.get(f"/r/{community}/about/moderators/", Priority.ACT)
        return {
            str(child.get("name")).lower()
            for child in _read(answer, list[dict[str, Any]], "data", "children")
        }

    async def report(self, name: str, reason: str) -> None:
        await self._api.post("/api/report/", id=name, reason=reason)

    async def send_modmail(self, community: str, subject: str, text: str) -> None:
        await self._api.post("/api/mod/conversations/", srName=community, subject=subject, body=text)

    async def find_modmail(self, community: str, subject: str, since: float) -> str | None:
        query, after = {"entity": community, "state": "mod", "sort": "recent", "limit": PAGE_SIZE}, None
        while True:
            answer = await self._api.get("/api/mod/conversations/", Priority.ACT, after=after, **query)
            page = _read(answer, _Conversations)
            for after in page.conversation_ids:
                if page.conversations[after].last_updated.timestamp() < since - _SKEW_S:
                    return None
                if page.conversations[after].subject == subject:
                    return after
            if len(page.conversation_ids) < PAGE_SIZE:
                return None

    async def read_wiki(self, community: str, page: str) -> str | None:
        try:
            answer = await self._api.get(f"/r/{community}/wiki/{page}", Priority.ACT)
        except RefusedError as error:
            if "PAGE_NOT_" in str(error):
                return None
            raise
        return _read(answer, str, "data", "content_md")

    async def write_wiki(self, community: str, page: str, text: str) -> None:
        await self._api.post(f"/r/{community}/api/wiki/edit", page=page, content=text)

    async def restrict_wiki(self, community: str, page: str) -> None:
        path = f"/r/{community}/wiki/settings/{page}"
        answer = await self._api.post(path, permlevel=_MODERATORS_ONLY, listed=False)
        if _read(answer, int, "data", "permlevel") != _MODERATORS_ONLY:
            raise RefusedError("the wiki page stayed public", lasting=True)

    async def unread(self, since: float) -> list[Message]:
        letters = [letter async for letter in self._folder("unread", since, Priority.POLL)]
        return [
            Message(
                name=letter.name,
                author=letter.author or "",
                subject=letter.subject,
                text=letter.body,
                community=(letter.subreddit or "").lower() if letter.was_comment else "",
                parent=letter.parent_id or "",
            )
            for letter in reversed(letters)
        ]

    async def mark_read(self, names: Sequence[str]) -> None:
        for start in range(0, len(names), _MARKED_AT_ONCE):
            await self._api.post("/api/read_message/", id=",".join(names[start : start + _MARKED_AT_ONCE]))

    async def send_message(self, to: str, subject: str, text: str) -> None:
        await self._api.post("/api/compose/", to=to, subject=subject, text=text)

    async def find_message(self, subject: str, since: float) -> str | None:
        async for letter in self._folder("sent", since - _SKEW_S, Priority.ACT):
            if letter.subject == subject:
                return letter.name
        return None

    async def _folder(self, name: str, since: float, priority: Priority) -> AsyncIterator[_Letter]:
        after = None
        while True:
            answer = await self._api.get(
                f"/message/{name}/", priority, limit=PAGE_SIZE, after=after, mark="false"
            )
            for child in _read(answer, list[Any], "data", "children"):
                if (letter := _read(child, _Letter, "data")).created_utc < since:
                    return
                yield letter
            if not (after := answer["data"].get("after")):
                return


def _read(answer: Any, shape: type[T], *path: str) -> T:
    try:
        for key in path:
            answer = answer[key]
        return msgspec.convert(answer, shape)
    except (KeyError, TypeError, msgspec.ValidationError):
        raise UnavailableError("an answer of an unexpected shape") from None
