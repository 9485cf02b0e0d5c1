"""Who moderates each followed community, as its forum says now."""

import asyncio
from collections.abc import Mapping

from bot.forums.base import Forum, ForumError, RefusedError
from pipeline.clock import MINUTE, Clock
from pipeline.ledger.moderators import Moderator

CACHE_S = MINUTE  # So someone who leaves a team can still read its pages for this long.
_TIMEOUT_S = 20


class TeamsUnknownError(Exception):
    """The forum did not say who the moderators are."""


class Teams:
    def __init__(self, forums: Mapping[str, Forum], clock: Clock) -> None:
        self._forums, self._clock = forums, clock
        self._cache: dict[str, tuple[float, set[str]]] = {}  # By community: when it was read, and the names.

    async def communities_of(self, moderator: Moderator, *, fresh: bool) -> list[str]:
        """Return those of a session's communities that its owner still moderates.

        Raises TeamsUnknownError if the forum cannot be reached.
        """
        followed = [name for name in moderator.communities if name in self._forums]
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                return [name for name in followed if moderator.person in await self._names(name, fresh)]
        except (ForumError, TimeoutError) as error:
            raise TeamsUnknownError from error

    async def has_full_permissions(self, person: str, community: str) -> bool:
        """Return False also if the forum cannot be reached, so that a channel can always be turned off."""
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                return person in await self._forums[community].full_moderators(community)
        except (ForumError, TimeoutError):
            return False

    async def _names(self, community: str, fresh: bool) -> set[str]:
        now = self._clock.now()
        if fresh or community not in self._cache or now - self._cache[community][0] >= CACHE_S:
            try:
                names = await self._forums[community].moderator_names(community)
            except RefusedError:  # A community that has shut the bot out must not close the others.
                names = set()
            self._cache[community] = now, names
        return self._cache[community][1]
