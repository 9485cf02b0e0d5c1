"""Sends each community's digest when its period ends. The text quotes posts, so it is never stored."""

import asyncio
import sys
from datetime import UTC, datetime
from functools import partial

from bot.actions.channels import CHANNELS
from bot.actions.channels.private import WIKI_PAGE
from bot.actions.delivery import Delivery
from bot.actions.withheld import WithheldError
from bot.config.community import CommunitySettings
from bot.config.overrides import effective_settings
from bot.daemon.context import Context
from bot.daemon.dispatcher import Dispatcher
from bot.forums import naming
from bot.forums.base import UnavailableError
from pipeline.clock import DAY, MINUTE
from pipeline.ledger import actions, backups, digest
from pipeline.ledger.actions import DIGEST, Intent

_FIRST_MONDAY = 4 * DAY  # Of the Unix epoch. Periods are counted from it, so that weeks end on Mondays.
_TIMEOUT_S = 10 * MINUTE


class DigestSender:
    def __init__(self, context: Context, dispatcher: Dispatcher) -> None:
        self._context, self._dispatcher = context, dispatcher
        # The latest for each community and channel, so that a frequent run writes nothing new.
        self._planned: dict[tuple[str, str], Intent] = {}

    async def run_once(self) -> None:
        context = self._context
        for community in context.config.followed:
            settings = effective_settings(context.config, context.ledger, community)
            self._plan(community, settings.digest.send_to, settings.digest.every.total_seconds())
        written: dict[str, str] = {}
        for action in actions.due(context.ledger, context.clock.now()):
            if action.purpose == DIGEST:
                await self._dispatcher.attempt(action, partial(self._deliver, written))

    def _plan(self, community: str, channels: tuple[str, ...], every_s: float) -> None:
        ledger, now = self._context.ledger, self._context.clock.now()
        end = now - (now - _FIRST_MONDAY) % every_s
        if end < (backups.restored_at(ledger) or 0):  # It may have been sent, from a ledger that is lost.
            return
        date = f"{datetime.fromtimestamp(end, UTC):%Y-%m-%d}"
        if channels and digest.any_settled(ledger, community, end - every_s, end):
            for channel in channels:
                intent = Intent(
                    community=community,
                    channel=channel,
                    purpose=DIGEST,
                    occasion=date,
                    cause="the digest was due",
                    label=f"Updraft digest, {date}",
                    text=naming.wiki_link(community, WIKI_PAGE) if channel == "wiki" else "",
                )
                if self._planned.get((community, channel)) != intent:
                    actions.record(ledger, intent, None, now)
                    self._planned[community, channel] = intent

    async def _deliver(self, written: dict[str, str], delivery: Delivery) -> None:
        """`written` holds this run's digests, by community, so that two channels get the same one."""
        community, settings = delivery.action.community, delivery.settings
        reason = delivery.reason_to_withhold()
        if reason:
            raise WithheldError(reason)
        if community not in written:
            written[community] = await self._write(community, settings)
        delivery.text = written[community]
        if delivery.action.channel != "wiki" and "wiki" in settings.digest.send_to:
            delivery.text += f"\nThis digest is also at {naming.wiki_link(community, WIKI_PAGE)}\n"
        await CHANNELS[delivery.action.channel](delivery)

    async def _write(self, community: str, settings: CommunitySettings) -> str:
        """Use another process, since finding topics takes seconds, and memory that the daemon would keep."""
        days = settings.digest.every.total_seconds() / DAY
        arguments = (
            self._context.config.data_dir,
            community,
            days,
            settings.time_zone,
            self._context.clock.now(),
        )
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "bot.digest", *map(str, arguments), stdout=asyncio.subprocess.PIPE
        )
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                text, _ = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        if process.returncode:
            raise UnavailableError("the digest could not be written")
        return text.decode()
