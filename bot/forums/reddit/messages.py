"""Modmail, and the bot's own private messages."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from bot.forums.base import (
    Message,
    Priority,
)
from bot.forums.reddit.parsing import PAGE_SIZE, extract
from bot.forums.reddit.transport import Transport
from pipeline.clock import MINUTE

_CLOCK_MARGIN_S = MINUTE  # The offset between Reddit's clock and ours is known only roughly.
_CHAT_SUBJECT = "[direct chat room]"
_MARKED_AT_ONCE = 25


class _Message(Struct):
    name: str
    subject: str
    body: str
    created_utc: float
    author: str | None = None
    dest: str | None = None
    was_comment: bool = False
    subreddit: str | None = None
    parent_id: str | None = None


class _Conversation(Struct, rename="camel"):
    subject: str
    last_updated: datetime


class _Conversations(Struct, rename="camel"):
    conversation_ids: list[str]
    conversations: dict[str, _Conversation]


class RedditModmail:
    def __init__(self, api: Transport) -> None:
        self._api = api

    async def send_modmail(self, community: str, subject: str, text: str) -> None:
        await self._api.post("/api/mod/conversations/", srName=community, subject=subject, body=text)

    async def find_modmail(self, community: str, subject: str, since: float) -> str | None:
        query, after = {"entity": community, "state": "mod", "sort": "recent", "limit": PAGE_SIZE}, None
        while True:
            answer = await self._api.get("/api/mod/conversations/", Priority.ACT, after=after, **query)
            page = extract(answer, _Conversations)
            for after in page.conversation_ids:
                if page.conversations[after].last_updated.timestamp() < _earliest(self._api, since):
                    return None
                if page.conversations[after].subject == subject:
                    return after
            if len(page.conversation_ids) < PAGE_SIZE:
                return None


class RedditMessenger:
    def __init__(self, api: Transport) -> None:
        self._api = api

    async def unread(self, since: float) -> list[Message]:
        found = [message async for message in self._folder("unread", since, Priority.POLL)]
        return [
            Message(
                name=message.name,
                author=message.author or "",
                subject="" if message.subject == _CHAT_SUBJECT else message.subject,
                text=message.body,
                community=(message.subreddit or "").lower() if message.was_comment else "",
                parent=message.parent_id or "",
            )
            for message in reversed(found)
        ]

    async def mark_read(self, names: Sequence[str]) -> None:
        for start in range(0, len(names), _MARKED_AT_ONCE):
            await self._api.post("/api/read_message/", id=",".join(names[start : start + _MARKED_AT_ONCE]))

    async def send_message(self, to: str, subject: str, text: str) -> None:
        await self._api.post("/api/compose/", to=to, subject=subject, text=text)

    async def find_message(self, to: str, text: str, since: float) -> str | None:
        """Reddit delivers messages as chats, which all have one subject, so that tells nothing."""
        async for message in self._folder("sent", _earliest(self._api, since), Priority.ACT):
            if (message.dest or "").lower() == to.lower() and message.body.split() == text.split():
                return message.name
        return None

    async def _folder(self, name: str, since: float, priority: Priority) -> AsyncIterator[_Message]:
        after = None
        while True:
            answer = await self._api.get(
                f"/message/{name}/", priority, limit=PAGE_SIZE, after=after, mark="false"
            )
            for child in extract(answer, list[Any], "data", "children"):
                if (message := extract(child, _Message, "data")).created_utc < since:
                    return
                yield message
            if not (after := answer["data"].get("after")):
                return


def _earliest(api: Transport, since: float) -> float:
    """Return the earliest time, by Reddit's clock, of something sent at `since`.

    `since` may be by the host's clock or already corrected, so the earlier of the two is taken.
    """
    return since + min(0, api.clock_offset_s or 0) - _CLOCK_MARGIN_S
