"""Sends each community's digest when its week ends. The text quotes posts, so it is never stored."""

import asyncio
import sys
from datetime import UTC, datetime
from functools import partial

from bot.actions.channels import CHANNELS
from bot.actions.delivery import Delivery
from bot.actions.withheld import WithheldError
from bot.daemon.context import Context
from bot.daemon.dispatcher import Dispatcher
from bot.forums.base import UnavailableError
from pipeline.clock import DAY, MINUTE
from pipeline.ledger import actions, backups, digest
from pipeline.ledger.actions import DIGEST, Intent

_FIRST_MONDAY = 4 * DAY
_LONGEST_S = 10 * MINUTE


class DigestSender:
    def __init__(self, context: Context, dispatcher: Dispatcher) -> None:
        self._context, self._dispatcher = context, dispatcher

    async def run_once(self) -> None:
        context = self._context
        for community, settings in context.config.followed.items():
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
                )
                actions.record(ledger, intent, None, now)

    async def _deliver(self, written: dict[str, str], delivery: Delivery) -> None:
        community = delivery.action.community
        if community not in written and not delivery.reason_to_withhold():
            written[community] = await self._write(community)
        if community not in written:
            raise WithheldError(delivery.reason_to_withhold())
        delivery.text = written[community]
        await CHANNELS[delivery.action.channel](delivery)

    async def _write(self, community: str) -> str:
        """In a process of its own, because the studies' libraries are too heavy for the daemon to hold."""
        config = self._context.config
        arguments = config.data_dir, community, config.followed[community].digest.every.total_seconds()
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "bot.digest", *map(str, arguments), stdout=asyncio.subprocess.PIPE
        )
        try:
            async with asyncio.timeout(_LONGEST_S):
                text, _ = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        if process.returncode:
            raise UnavailableError("the digest could not be written")
        return text.decode()
