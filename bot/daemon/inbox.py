"""Obeys and answers moderators' mentions and messages. A message stays unread until it is dealt with."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

import structlog

from bot.actions import answers, commands, sign_in, withheld
from bot.actions.commands import Command
from bot.actions.delivery import Delivery
from bot.config.overrides import effective_settings
from bot.daemon.context import Context
from bot.daemon.dispatcher import Dispatcher
from bot.forums import naming
from bot.forums.base import Forum, Message, Priority, RefusedError, UnavailableError, require
from pipeline.clock import DAY, HOUR
from pipeline.items import Item
from pipeline.ledger import actions, items, pauses
from pipeline.ledger.actions import COMMAND, Action, Intent
from pipeline.ledger.connection import is_outage
from pipeline.names import InvalidNameError, community_name

log = structlog.get_logger()

_MAX_MESSAGE_AGE_S = 7 * DAY
_MAX_ANSWERS_AN_HOUR = 12  # To one person. Commands past this are still obeyed.


class _Answer(NamedTuple):
    community: str  # The one under which it is recorded.
    text: str
    is_help: bool = False  # It only says how to ask, so a repeat would tell the person nothing.


class _Ration:
    """Limits the answers to each person, or the bot and an auto-responder could write for ever."""

    def __init__(self) -> None:
        self._given: dict[str, list[tuple[float, str]]] = defaultdict(list)

    def allows(self, person: str, answer: _Answer, now: float) -> bool:
        """Return whether to send the answer, and count it if so."""
        given = self._given[person] = [(at, text) for at, text in self._given[person] if at > now - DAY]
        if answer.is_help and any(text == answer.text for _, text in given):
            return False
        if sum(at > now - HOUR for at, _ in given) >= _MAX_ANSWERS_AN_HOUR:
            return False
        given.append((now, answer.text))
        return True


class Inbox:
    """The inbox of the bot's account on one forum."""

    def __init__(self, context: Context, dispatcher: Dispatcher, forum: Forum) -> None:
        self._context, self._dispatcher, self._forum = context, dispatcher, forum
        self._ration = _Ration()
        self._communities = [
            name
            for name, settings in context.config.followed.items()
            if settings.commands and context.forum_of(name) is forum
        ]

    async def run_once(self) -> None:
        if not self._communities:
            return
        account = await self._forum.sign_in()
        messenger, since = require(self._forum.messenger), self._context.clock.now() - _MAX_MESSAGE_AGE_S
        unread = await messenger.unread(since)
        recorded = {action.occasion for action in self._answers_since(since)}
        parsed = {m: commands.parse(m, account) for m in unread if m.name not in recorded}
        teams = await self._teams() if any(parsed.values()) else {}
        undecided = set()
        for message, command in parsed.items():
            moderated = _moderated_by(message.author, teams)
            if command and moderated:
                await self._obey(message, command, moderated)
            elif command and command.verb == "pause" and len(teams) < len(self._communities):
                undecided.add(message.name)  # The sender may be on a team that could not be fetched.
        self._dispatcher.note_inbox_read(self._forum)
        await self._send_answers({message.name: message for message in unread})
        waiting = {action.occasion for action in self._answers_since(since) if action.status == "intended"}
        await messenger.mark_read([m.name for m in unread if m.name not in waiting | undecided])

    def _answers_since(self, since: float) -> list[Action]:
        ledger = self._context.ledger
        return [
            a for name in self._communities for a in actions.of_purpose(ledger, name, COMMAND, since - DAY)
        ]

    async def _teams(self) -> dict[str, set[str]]:
        """Fetch each community's moderators afresh, so that someone who has left has no say."""
        teams = {}
        for name in self._communities:
            try:
                teams[name] = await self._forum.moderator_names(name)
            except RefusedError:  # A community that has shut the bot out must not silence the rest.
                continue
        return teams

    async def _obey(self, message: Message, command: Command, moderated: list[str]) -> None:
        """Carry out a command and record its answer. `moderated` are the sender's communities."""
        ledger = self._context.ledger
        if message.community and message.community not in moderated:
            return  # Where they are no moderator, they are like anyone else.
        answer = await self._forecast(message, moderated) if command.verb == "forecast" else None
        now = self._context.clock.now()
        with ledger.transaction():  # So that a command is obeyed if and only if its answer is recorded.
            answer = answer or self._carry_out(message, command, moderated)
            intent = Intent(
                community=answer.community,
                channel="message",
                purpose=COMMAND,
                occasion=message.name,
                cause=f"a moderator asked: {command.verb}",
                label=f"Updraft: {command.verb} ({naming.short_id(message.name)})",
                text=answer.text,
            )
            allowed = self._ration.allows(message.author.lower(), answer, now)
            actions.record(ledger, intent, None if allowed else withheld.RATIONED, now)

    def _carry_out(self, message: Message, command: Command, moderated: list[str]) -> _Answer:
        context, now = self._context, self._context.clock.now()
        if command.verb == "help":
            return _Answer(moderated[0], answers.help_text(moderated[0]), is_help=True)
        if command.verb == "dashboard":
            is_public = bool(context.config.dashboard.public_url)
            return _Answer(moderated[0], answers.SIGN_IN if is_public else answers.NO_DASHBOARD)
        community = _target(message, command, moderated)
        if community is None:
            return _Answer(moderated[0], answers.name_a_community(command.verb, moderated), is_help=True)
        settings = effective_settings(context.config, context.ledger, community)
        if command.verb == "status":
            return _Answer(community, answers.status(context.ledger, community, settings, now))
        until = now + command.duration_s if command.duration_s else None
        # In "pause, it is causing trouble", the last word is not the name of a signal.
        is_prose = not all(_communities_meant(word, moderated) for word in command.other_words)
        scopes = command.scopes if command.leads_with_scope or not is_prose else ()
        for scope in scopes or [pauses.EVERYTHING]:
            if command.verb == "pause":
                pauses.pause(context.ledger, community, now, scope=scope, until=until)
            else:
                pauses.resume(context.ledger, community, scope)
        return _Answer(
            community, answers.pause_changed(context.ledger, command.verb, scopes, community, settings, now)
        )

    async def _forecast(self, message: Message, moderated: list[str]) -> _Answer:
        try:
            item = await self._item_asked_about(message)
        except UnavailableError as error:  # Some links always fail, and must not block a later "pause".
            log.warning("command.lookup_failed", why=str(error))
            return _Answer(moderated[0], answers.LOOKUP_FAILED)
        if item is None or item.community not in moderated:
            return _Answer(moderated[0], answers.NOT_FOUND, is_help=True)
        try:
            text = answers.forecast(self._context.engine, item)
        except Exception as error:  # Or the message would stay unread, and block a later "pause".
            if is_outage(error):
                raise
            log.exception("command.crashed", item=item.name)
            text = answers.FORECAST_FAILED
        return _Answer(item.community, f"{text}\n\n{naming.link(item)}")

    async def _item_asked_about(self, message: Message) -> Item | None:
        """Return the item that the message links to or, for a mention, replies to."""
        try:
            name = await self._forum.resolve_link(message.text) or message.parent
            if not name:
                return None
            recorded = items.find(self._context.ledger, [name])
            if recorded:
                return recorded[name]
            snapshot = (await self._forum.look_up([name], Priority.ACT)).get(name)
        except RefusedError:
            return None
        return snapshot.item if snapshot and not snapshot.gone else None

    async def _send_answers(self, unread: dict[str, Message]) -> None:
        ledger, now = self._context.ledger, self._context.clock.now()
        for action in actions.due(ledger, now):
            if action.purpose != COMMAND or action.community not in self._communities:
                continue
            if action.occasion in unread:
                await self._dispatcher.attempt(action, partial(self._send, unread[action.occasion].author))
            else:
                actions.close(ledger, action.id, "withheld", withheld.MESSAGE_GONE, now)

    async def _send(self, person: str, delivery: Delivery) -> None:
        messenger, action = require(self._forum.messenger), delivery.action
        signs_in = delivery.text == answers.SIGN_IN
        moderated = _moderated_by(person, await self._teams()) if signs_in else []

        async def send() -> None:
            text = delivery.text
            if signs_in:  # The link is a secret, so it is made only now, and is never part of the action.
                context = self._context
                link = sign_in.issue_link(
                    context.config, context.ledger, person.lower(), moderated, context.clock.now()
                )
                text += f"\n\n{link}"
            await messenger.send_message(person, action.label, text)

        async def find() -> str | None:
            return await messenger.find_message(person, delivery.text, action.decided_at)

        await delivery.write_once("message", send, find, resend="never")


def _moderated_by(person: str, teams: dict[str, set[str]]) -> list[str]:
    return [community for community, team in teams.items() if person.lower() in team]


def _target(message: Message, command: Command, moderated: list[str]) -> str | None:
    """Return the one community that a command is about, or None if that is not clear."""
    matches = [_communities_meant(word, moderated) for word in command.other_words]
    named = {community for found in matches for community in found}
    unknown = [word for word, found in zip(command.other_words, matches, strict=True) if not found]
    if unknown and command.verb == "resume":  # A misspelt channel must not resume everything.
        return None
    if named:
        return named.pop() if len(named) == 1 else None
    if message.community:
        names_another = any("/" in word or "@" in word for word in unknown)
        return None if names_another else message.community
    return moderated[0] if len(moderated) == 1 and not unknown else None


def _communities_meant(word: str, moderated: list[str]) -> list[str]:
    """Return the communities that a word could name. "gardening" can name "gardening@host"."""
    try:
        name = community_name(word)
    except InvalidNameError:
        return []
    return [community for community in moderated if name in (community, community.partition("@")[0])]
