"""Answers moderators' mentions and messages, in private. A message stays unread until it is dealt with."""

from functools import partial

import structlog

from bot.actions import commands, withheld
from bot.actions.commands import Command
from bot.actions.delivery import Delivery
from bot.daemon.context import Context
from bot.daemon.dispatcher import Dispatcher
from bot.forums import naming
from bot.forums.base import Forum, Message, Priority, RefusedError, require
from pipeline.clock import DAY
from pipeline.items import Item
from pipeline.ledger import actions, forecasts, items, pauses
from pipeline.ledger.actions import COMMAND, Intent
from pipeline.ledger.connection import is_outage
from pipeline.models.reasons import reasons_for

log = structlog.get_logger()

_HEEDED_FOR_S = 7 * DAY


class Inbox:
    def __init__(self, context: Context, dispatcher: Dispatcher, forum: Forum) -> None:
        self._context, self._dispatcher = context, dispatcher
        self._forum = forum
        self._listening = [
            name
            for name, settings in context.config.followed.items()
            if settings.commands and context.forum_of(name) is self._forum
        ]

    async def run_once(self) -> None:
        if not self._listening:
            return
        since = self._context.clock.now() - _HEEDED_FOR_S
        account, unread = await self._forum.sign_in(), await require(self._forum.messenger).unread(since)
        taken = {action.occasion for action in self._recorded(since)}
        asked = [(m, c) for m in unread if m.name not in taken and (c := commands.parse(m, account))]
        teams = await self._teams() if asked else {}
        for message, command in asked:
            if theirs := [name for name, team in teams.items() if message.author.lower() in team]:
                await self._obey(message, command, theirs)
        await self._answer_all({message.name: message for message in unread})
        waiting = {action.occasion for action in self._recorded(since) if action.status == "intended"}
        await require(self._forum.messenger).mark_read(
            [message.name for message in unread if message.name not in waiting]
        )

    def _recorded(self, since: float) -> list[actions.Action]:
        ledger = self._context.ledger
        return [a for name in self._listening for a in actions.of_purpose(ledger, name, COMMAND, since - DAY)]

    async def _answer_all(self, unread: dict[str, Message]) -> None:
        ledger, now = self._context.ledger, self._context.clock.now()
        for action in actions.due(ledger, now):
            if action.community not in self._listening:
                continue
            if action.purpose == COMMAND and action.occasion in unread:
                await self._dispatcher.attempt(action, partial(_answer, unread[action.occasion]))
            elif action.purpose == COMMAND:
                actions.close(ledger, action.id, "withheld", withheld.MESSAGE_GONE, now)

    async def _teams(self) -> dict[str, set[str]]:
        """Asked afresh each time, so that someone who has left a team loses their say at once."""
        teams = {}
        for name in self._listening:
            try:
                teams[name] = await self._forum.moderator_names(name)
            except RefusedError:  # A subreddit that has shut the bot out must not silence the rest.
                continue
        return teams

    async def _obey(self, message: Message, command: Command, theirs: list[str]) -> None:
        """`theirs` are the listening subreddits that the sender moderates."""
        context, community, text = self._context, theirs[0], commands.HELP
        switched = None
        if command.verb == "forecast":
            item = await self._item(command.target)
            if item and item.community in theirs:
                community = item.community
                text = f"{self._forecast_or_apology(item)}\n\n{naming.link(item)}"
            elif message.community and message.community not in theirs:
                return  # Where they are no moderator, they are like anyone else.
            else:
                text = "I cannot find that in a subreddit that you moderate and that takes my commands."
        elif command.verb != "help":
            named = [command.target] if command.target else theirs
            if len(named) == 1 and named[0] in theirs:
                community = switched = named[0]
                text = f"Resumed in r/{community}."
                if command.verb == "pause":
                    text = (
                        f'Paused in r/{community}. I keep learning. Send "resume r/{community}" to undo it.'
                    )
            else:
                text = f"Nothing changed. Name one of these after {command.verb}: r/{', r/'.join(theirs)}."
        intent = Intent(
            community=community,
            channel="message",
            purpose=COMMAND,
            occasion=message.name,
            cause=f"a moderator asked: {command.verb}",
            label=f"Updraft: {command.verb} ({naming.short_id(message.name)})",
            text=text,
        )
        with context.ledger.transaction():
            fresh = actions.record(context.ledger, intent, None, context.clock.now())
            if fresh and switched and command.verb == "pause":
                pauses.pause(context.ledger, switched, context.clock.now())
            elif fresh and switched:
                pauses.resume(context.ledger, switched)

    async def _item(self, name: str) -> Item | None:
        if item := items.find(self._context.ledger, [name]).get(name):
            return item
        try:
            seen = (await self._forum.look_up([name], Priority.ACT)).get(name)
        except RefusedError:
            return None
        return seen.item if seen and not seen.gone else None

    def _forecast_or_apology(self, item: Item) -> str:
        try:
            return self._forecast(item)
        except Exception as error:  # Or the message would stay unread, and block a later "pause".
            if is_outage(error):
                raise
            log.exception("command.crashed", item=item.name)
            return "Something went wrong with that forecast. Whoever runs me can find it in the log."

    def _forecast(self, item: Item) -> str:
        ledger, engine = self._context.ledger, self._context.engine
        if recorded := forecasts.of_item(ledger, item.name):
            return commands.describe(recorded[-1], reasons_for(ledger, engine.models, recorded[-1]))
        # A forecast made now for an item that is on record might already know how it ended.
        if not items.known(ledger, [item.name]) and (preview := engine.preview(item)):
            return commands.describe(*preview)
        return "There is no forecast for that: I had not yet learned enough here when it was posted."


async def _answer(message: Message, delivery: Delivery) -> None:
    forum, action = delivery.forum, delivery.action
    await delivery.write_once(
        "message",
        lambda: require(forum.messenger).send_message(message.author, action.label, delivery.text),
        lambda: require(forum.messenger).find_message(message.author, delivery.text, action.decided_at),
    )
