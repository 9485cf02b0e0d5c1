"""A session with an instance: which dialect it speaks, its limits, and the bot's sign-in."""

import asyncio
import math
import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import structlog

from bot.config.instance import InstanceSettings
from bot.forums.base import DeferredError, Priority, RefusedError, SignedOutError, UnavailableError
from bot.forums.instance.budget import Rate
from bot.forums.instance.dialects import PIEFED, Dialect, Route, dialect_of
from bot.forums.instance.errors import CredentialsError
from bot.forums.instance.schema import Account, Login, NodeInfo, Site, Software
from bot.forums.instance.transport import Transport
from bot.logs import conceal
from pipeline.clock import HOUR, MINUTE, Clock
from pipeline.files.instance import translate

log = structlog.get_logger()

T = TypeVar("T")

_NODEINFO = "/nodeinfo/2.1"  # The one version that all three serve.
_IDENTIFY_EVERY_S = 15 * MINUTE  # And after every failure, since an upgrade takes the server down.
_REFRESH_EVERY_S = HOUR  # The limits and the sign-in. Lemmy treats a lapsed token as a visitor, silently.
_SIGNED_OUT_S = 10 * MINUTE  # Lemmy allows an address 10 sign-ins an hour.


class Session:
    """Call `open` to learn the dialect, then `read` and `write` with its routes."""

    def __init__(
        self, settings: InstanceSettings, username: str, password: str, clock: Clock, token_file: Path | None
    ) -> None:
        self.host, self.clock = settings.host, clock
        self.transport = Transport(settings, clock)
        self.has_account = bool(username)
        # These three are known once `open` has returned.
        self.software: Software | None = None
        self.dialect = PIEFED
        self.site = Site()
        self._account: Account | None = None
        self._username, self._password = username, password
        self._token_file = token_file
        self._token = self._stored_token()
        self._opening = asyncio.Lock()
        self._identified_at = self._refreshed_at = -math.inf
        self._signed_out: tuple[float, str] = (-math.inf, "")  # Until when, and why.
        conceal(password, self._token)

    @property
    def account(self) -> Account:
        if self._account is None:
            raise DeferredError("not signed in", 0)
        return self._account

    @property
    def is_account_set_up(self) -> bool:
        return self.account.person.bot_account and not self.account.hides_items(self.site)

    async def open(self) -> Dialect:
        """Return the server's dialect, after any requests that it takes to learn it and to sign in."""
        async with self._opening:
            now = self.clock.now()
            if now - self._identified_at >= _IDENTIFY_EVERY_S:
                await self.identify()
            is_refresh_due = now - self._refreshed_at >= _REFRESH_EVERY_S
            if is_refresh_due:
                await self._read_limits()
            if self.has_account and (is_refresh_due or self._account is None):
                await self._sign_in()
        return self.dialect

    async def identify(self) -> Software:
        """Ask which software the server runs, and choose the dialect for it."""
        body = await self.transport.read(_NODEINFO, {}, "", Priority.ACT)
        software = _decode(body, NodeInfo).software
        if software != self.software:
            self.dialect, self.software = dialect_of(software), software
            self._refreshed_at, self._account = -math.inf, None
            log.info("instance.identified", forum=self.host, software=software.name, version=software.version)
        self._identified_at = self.clock.now()
        return software

    async def open_to_write(self) -> Dialect:
        """As `open`, but a failure is a DeferredError, since no write was sent."""
        return await before_writing(self.open())

    async def read(self, route: Route, shape: type[T], priority: Priority, **fields: Any) -> T:
        return await self._signed_in(lambda: self._request(route, shape, priority, fields, self._token))

    async def read_anonymously(self, route: Route, shape: type[T], priority: Priority, **fields: Any) -> T:
        return await self._request(route, shape, priority, fields, token="")

    async def write(self, route: Route, shape: type[T], **fields: Any) -> T:
        return await self.read(route, shape, Priority.ACT, **fields)

    async def set_up_account(self) -> None:
        """Mark the account as a bot, and undo any setting that hides items from it."""
        if not self.is_account_set_up:
            await self.write(self.dialect.set_up_account, object)
            self._account = await self.read(self.dialect.account, Account, Priority.ACT)
            log.info("account.set_up", forum=self.host)

    async def _signed_in(self, send: Callable[[], Awaitable[T]]) -> T:
        token = self._token
        try:
            return await send()
        except CredentialsError:
            if not self.has_account:
                raise
        if self._token == token:  # Otherwise another request has already had it renewed.
            self._account = None
        await self.open_to_write()
        return await send()  # A rejected token proves that nothing was done, so this one repeat is safe.

    async def _request(
        self, route: Route, shape: type[T], priority: Priority, fields: Mapping[str, Any], token: str
    ) -> T:
        dialect = self.dialect
        path, sent = f"{dialect.prefix}/{route.path}", route.fields(fields)
        try:
            if route.method == "GET":
                body = await self.transport.read(path, sent, token, priority)
            else:
                body = await self.transport.write(route.method, path, sent, token, route.window)
            self.transport.budget.record_success()  # Not for nodeinfo, which can answer when all else fails.
            answer = translate(_decode(body, object), dialect.aliases)
            if route.envelope:
                answer = answer.get(route.envelope)
                if answer is None:  # Lemmy takes a bad token for none, and leaves the account out.
                    raise CredentialsError("not_logged_in")
            return msgspec.convert(answer, shape)
        except (msgspec.ValidationError, AttributeError, RecursionError) as error:
            self._identified_at = -math.inf
            raise UnavailableError(f"an answer of an unexpected shape from {route.path}: {error}") from None
        except UnavailableError:
            self._identified_at = -math.inf
            raise

    async def _read_limits(self) -> None:
        limit, windows = None, self.dialect.windows
        if windows:  # PieFed does not publish its limits.
            self.site = Site()
        else:
            self.site = await self.read_anonymously(self.dialect.site, Site, Priority.ACT)
        if self.site.site_view:
            published = self.site.site_view.local_site_rate_limit
            limit = Rate(published.message, published.message_window_s)
            windows = {"comments": Rate(published.comment, published.comment_window_s)}
        self.transport.budget.obey(limit, windows)
        self._refreshed_at = self.clock.now()

    async def _sign_in(self) -> None:
        """Use the token in hand if the server still takes it, and otherwise the password."""
        until, why = self._signed_out
        if self.clock.now() < until:
            raise SignedOutError(why, until - self.clock.now())
        if self._token:
            with suppress(CredentialsError):
                await self._read_account()
                return
        fields = {"username_or_email": self._username, "password": self._password}
        try:
            self._token = (await self._request(self.dialect.login, Login, Priority.ACT, fields, "")).jwt
            conceal(self._token)
            await self._read_account()
        except RefusedError as error:
            why = f"{self.host} rejects the credentials ({error})"
            self._token, self._account = "", None
            self._signed_out = (self.clock.now() + _SIGNED_OUT_S, why)
            raise SignedOutError(why, _SIGNED_OUT_S) from None
        self._store_token()

    async def _read_account(self) -> None:
        self._account = await self._request(self.dialect.account, Account, Priority.ACT, {}, self._token)

    def _stored_token(self) -> str:
        """Return the token of an earlier run, if it is for this account on this server."""
        if self._token_file is None or not self.has_account:
            return ""
        try:
            owner, _, token = self._token_file.read_text().partition("\n")
        except (OSError, UnicodeDecodeError):
            return ""
        return token.strip() if owner == f"{self._username} {self.host}" else ""

    def _store_token(self) -> None:
        """Keep the token, or frequent restarts would use up the sign-ins that the server allows."""
        if self._token_file is None:
            return
        try:
            with open(self._token_file, "w", opener=_open_privately) as file:
                file.write(f"{self._username} {self.host}\n{self._token}\n")
        except OSError as error:
            log.warning("token.not_stored", error=str(error))


async def before_writing(preparation: Awaitable[T]) -> T:
    """Await a read that a write depends on. Its failure must not pass for a write of unknown outcome."""
    try:
        return await preparation
    except UnavailableError as error:
        raise DeferredError(str(error), 0) from None


def _decode(body: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise UnavailableError("an answer that is not from PieFed's or Lemmy's API") from None


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
