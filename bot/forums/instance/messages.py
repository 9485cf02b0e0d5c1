"""Private messages: the bot's inbox, its answers, and its messages to a community's moderators.

Instances have no modmail, so each moderator gets a message of their own. A message has no subject, so
the subject becomes its first line.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from bot.forums.base import Message, Priority, RefusedError, UnavailableError, require
from bot.forums.instance import names
from bot.forums.instance.paging import read_entries
from bot.forums.instance.reading import ItemReader
from bot.forums.instance.schema import InboxEntry, Marker, PersonAnswer
from bot.forums.instance.session import Session, before_writing
from pipeline.files.instance import Name, Person

_LONGEST_MESSAGE = 10_000  # Lemmy's limit, which it counts in UTF-16 code units.
_COMPARED = 1_000  # Letters and digits.
_MOST_PAGES = 20
_CLOCK_SLACK_S = 5  # The server gives its time in whole seconds, and a moment late.
_RESUMED_WITHIN_PAGES = 2  # Where a message to the moderators is, if an earlier attempt broke off.


class _Sent(NamedTuple):
    name: str
    recipient: Person
    subject: str
    text: str


class InstanceMessenger:
    def __init__(self, session: Session) -> None:
        self._session = session

    async def unread(self, since: float) -> list[Message]:
        session = self._session
        found: dict[Message, float] = {}
        for route in (await session.open()).inbox:
            async for entry in read_entries(
                session, route, InboxEntry, Priority.POLL, most_pages=_MOST_PAGES
            ):
                sent_at = _marker(entry)[1].published.timestamp()
                if sent_at < since:
                    break
                found[_message_from(entry, session.host)] = sent_at
        return sorted(found, key=found.__getitem__, reverse=True)[::-1]  # Ties were listed newest first.

    async def mark_read(self, entries: Sequence[str]) -> None:
        for name in entries:
            dialect, parts = await self._session.open_to_write(), require(names.parse(name))
            if parts.kind in dialect.mark_read:  # Otherwise it was read before the server's upgrade.
                await self._session.write(dialect.mark_read[parts.kind], object, id=parts.id)

    async def send_message(self, to: str, subject: str, text: str) -> None:
        session = self._session
        dialect, username = await session.open_to_write(), to.removesuffix(f"@{session.host}")
        found = await before_writing(
            session.read(dialect.person, PersonAnswer, Priority.ACT, username=username)
        )
        await _send(session, found.person_view.person, subject, text)

    async def find_message(self, to: str, text: str, since: float) -> str | None:
        session = self._session
        for sent in await _sent(session, since, _MOST_PAGES):
            if sent.recipient.full_name(session.host) == to.lower() and _is_same_text(sent.text, text):
                return sent.name
        return None


class InstanceModmail:
    def __init__(self, session: Session, reader: ItemReader) -> None:
        self._session, self._reader = session, reader
        # For each unfinished message, the moderators who refused it or may have been sent it.
        self._tried: dict[tuple[str, str], set[int]] = {}

    async def send_modmail(self, community: str, subject: str, text: str) -> None:
        """Write to each moderator who does not have this subject yet.

        A server may allow fewer messages at once than there are moderators. So a DeferredError can come
        after some were sent, and the next call goes on from there.
        """
        session, subject = self._session, _with_community(community, subject)
        moderators = await before_writing(self._recipients(community))
        if not moderators:
            raise RefusedError("the community has no moderator who is not a bot", lasting=True)
        sent = await before_writing(self._sent_to(subject, -math.inf, _RESUMED_WITHIN_PAGES))
        tried = self._tried.setdefault((community, subject), set())
        refusal = RefusedError("no moderator is known to have received it, and it is not sent again")
        reached = any(moderator.id in sent for moderator in moderators)
        for moderator in moderators:
            if moderator.id in sent or moderator.id in tried:
                continue
            try:
                await _send(session, moderator, subject, text)
                reached = True
            except RefusedError as error:  # One who blocks the bot must not silence it for the rest.
                tried.add(moderator.id)
                refusal = error
            except UnavailableError:
                tried.add(moderator.id)
                raise
        del self._tried[community, subject]
        if not reached:
            raise refusal

    async def find_modmail(self, community: str, subject: str, since: float) -> str | None:
        """Return the name of one of the messages, once no moderator is left to be sent it."""
        subject = _with_community(community, subject)
        sent = await self._sent_to(subject, since, _MOST_PAGES)
        done = sent.keys() | self._tried.get((community, subject), set())
        if not sent or any(moderator.id not in done for moderator in await self._recipients(community)):
            return None
        self._tried.pop((community, subject), None)
        return next(iter(sent.values()))

    async def _recipients(self, community: str) -> list[Person]:
        answer = await self._reader.community(community, Priority.ACT)
        people = [entry.moderator for entry in answer.moderators]
        bot = self._session.account.person.id
        return [person for person in people if not (person.id == bot or person.bot_account or person.deleted)]

    async def _sent_to(self, subject: str, since: float, most_pages: int) -> dict[int, str]:
        """Return the name of the bot's message with this subject, by the id of each person who has it."""
        listed = await _sent(self._session, since, most_pages)
        return {sent.recipient.id: sent.name for sent in listed if _is_same_text(sent.subject, subject)}


def _with_community(community: str, subject: str) -> str:
    """One person may moderate several communities, and must get each one's message of the same subject."""
    return f"{names.community_label(community)}: {subject}"


def _marker(entry: InboxEntry) -> tuple[str, Marker]:
    """Return the record by which an entry is marked as read, and its kind."""
    if entry.notification:
        return "notification", entry.notification
    if entry.person_mention:
        return "mention", entry.person_mention
    return "message", require(entry.private_message)


def _message_from(entry: InboxEntry, host: str) -> Message:
    """A notification that is neither a message nor a comment has no author or text, and needs no answer."""
    kind, marker = _marker(entry)
    name = Name(host, kind, marker.id)
    entry = entry.data or entry
    author = text = community = parent = ""
    if entry.creator and entry.private_message:
        author, text = entry.creator.full_name(host), entry.private_message.content
    elif entry.creator and entry.comment and entry.community:
        author, text = entry.creator.full_name(host), entry.comment.content or ""
        community, parent = entry.community.full_name(host), entry.comment.parent_name(host)
    return Message(name=str(name), author=author, subject="", text=text, community=community, parent=parent)


async def _send(session: Session, to: Person, subject: str, text: str) -> None:
    units = f"**{subject}**\n\n{text}".encode("utf-16-le")
    content = units[: 2 * _LONGEST_MESSAGE].decode("utf-16-le", errors="ignore")
    await session.write(session.dialect.send_message, object, recipient_id=to.id, content=content)


async def _sent(session: Session, since: float, most_pages: int) -> list[_Sent]:
    """Return the bot's own messages since a moment on our clock, newest first."""
    route, sent = (await session.open()).messages, []
    # The daemon may already have corrected `since`, so the offset only ever widens the search.
    earliest = since + min(0, session.transport.clock_offset_s or 0) - _CLOCK_SLACK_S
    async for listed in read_entries(session, route, InboxEntry, Priority.ACT, most_pages=most_pages):
        entry = listed.data or listed
        if not (entry.private_message and entry.creator and entry.recipient):
            continue
        if entry.private_message.published.timestamp() < earliest:
            break
        if entry.creator.id == session.account.person.id:
            subject, _, text = entry.private_message.content.partition("\n\n")
            name = str(Name(session.host, "message", entry.private_message.id))
            sent.append(_Sent(name, entry.recipient, subject, text))
    return sent


def _is_same_text(stored: str, written: str) -> bool:
    """Compare letters and digits only, since servers tidy Markdown, and only as far as is never cut off."""
    stored, written = (re.sub(r"[\W_]", "", text)[:_COMPARED] for text in (stored, written))
    return stored == written
