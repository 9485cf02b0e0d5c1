"""One request through asyncpraw: within the budget, sent once, with its failure classified."""

import asyncio
import re
from collections.abc import AsyncGenerator, Mapping
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

import aiohttp
import asyncpraw
from asyncpraw.exceptions import RedditAPIException
from asyncprawcore import Requestor, exceptions
from asyncprawcore.rate_limit import RateLimiter
from asyncprawcore.sessions import FiniteRetryStrategy

from bot.config.reddit import RedditSettings
from bot.config.secrets import Secrets
from bot.forums.base import (
    DeferredError,
    ForumError,
    Priority,
    RefusedError,
    SignedOutError,
    UnavailableError,
)
from bot.forums.clock_offset import measure_offset_s
from bot.forums.reddit.budget import WINDOW_S, Budget
from bot.logs import conceal
from pipeline.clock import HOUR, MINUTE, Clock

_SIGNED_OUT_S = 5 * MINUTE  # Trying a wrong password more often could lock the account.
_FREE_SIGN_IN_FAILURES = 2  # After so many in a row, each further one doubles a pause.
_UNITS_S = {"millisecond": 0.001, "ms": 0.001, "s": 1, "m": MINUTE, "h": HOUR}
_WAIT = re.compile(rf"(\d+) ?({'|'.join(_UNITS_S)})")  # As in "5 seconds" or "9m41s".


class RedirectedError(RefusedError):
    def __init__(self, why: str, location: str) -> None:
        super().__init__(why)
        self.location = location


class _NoRetries(FiniteRetryStrategy):
    """The library retries whatever the method, so one reply could be posted three times."""

    def should_retry_on_failure(self) -> bool:
        return False


class _BudgetLimiter(RateLimiter):
    """Hands the rate-limit headers to the budget, in place of the library's own pacing."""

    def __init__(self, budget: Budget) -> None:
        super().__init__(window_size=WINDOW_S)
        self._budget = budget
        self.date = ""  # The latest answer's Date header.

    def update(self, *, response_headers: Mapping[str, str]) -> None:
        self._budget.observe(response_headers)
        self.date = response_headers.get("date", "")


class _BodyReadingRequestor(Requestor):
    """Reads each body before the response is released, so that an error's reason can be read."""

    @asynccontextmanager
    async def request(self, *args: Any, **kwargs: Any) -> AsyncGenerator[aiohttp.ClientResponse]:
        async with super().request(*args, **kwargs) as response:
            await response.read()
            yield response


class Transport:
    def __init__(self, settings: RedditSettings, secrets: Secrets, budget: Budget, clock: Clock) -> None:
        secrets.require_reddit_account()
        self.clock_offset_s: float | None = None
        self._clock = clock
        self._failed_sign_ins = 0  # In a row.
        self._budget = budget
        self._account = ""
        self._signing_in = asyncio.Lock()
        self._too_many_in_a_row = 0  # Answers with HTTP 429.
        # Every option is given, or asyncpraw would fill it from praw.ini and praw_* variables.
        self._reddit = asyncpraw.Reddit(
            "DEFAULT",
            client_id=secrets.client_id,
            client_secret=secrets.client_secret.get_secret_value(),
            username=secrets.username,
            # Given both, asyncpraw would take the password.
            password="" if secrets.refresh_token else secrets.password.get_secret_value(),
            refresh_token=secrets.refresh_token.get_secret_value(),
            user_agent=f"python:updraft:{version('updraft')} (by /u/{settings.operator or secrets.username})",
            oauth_url=settings.sandbox_url or "https://oauth.reddit.com",
            reddit_url=settings.sandbox_url or "https://www.reddit.com",
            check_for_updates=False,
            requestor_class=_BodyReadingRequestor,
        )
        # asyncpraw has no public switch for either of these.
        session: Any = self._reddit._core
        session._retry_strategy_class = _NoRetries
        session._rate_limiter = self._limiter = _BudgetLimiter(budget)
        self._authorizer = session.authorizer

    @property
    def scopes(self) -> set[str]:
        return set(self._authorizer.scopes or ())

    async def close(self) -> None:
        await self._reddit.close()

    async def account(self) -> str:
        """Return the name of the bot's account, signing in if need be."""
        if not self._account:
            match await self.get("/api/v1/me", Priority.POLL):
                case {"name": str(name)}:
                    self._account = name
                case _:
                    raise UnavailableError("an answer that does not name the account")
        return self._account

    async def get(self, path: str, priority: Priority, **params: Any) -> Any:
        return await self._request(priority, method="GET", path=path, params=params)

    async def post(self, path: str, **form: Any) -> Any:
        answer = await self._request(Priority.ACT, method="POST", path=path, data=form)
        if not isinstance(answer, dict):
            raise UnavailableError("an empty answer")
        for code, message, *_ in answer.get("json", {}).get("errors") or ():
            raise _api_error(code, message)
        return answer

    async def _request(self, priority: Priority, **request: Any) -> Any:
        try:
            return await self._attempt(priority, request)
        except _ExpiredTokenError:  # A 401 proves that nothing was done, so this one repeat is safe.
            try:
                return await self._attempt(priority, request)
            except _ExpiredTokenError:
                raise self._pause_signed_out("HTTP 401 with a new token") from None

    async def _attempt(self, priority: Priority, request: dict[str, Any]) -> Any:
        # A write follows a check for a person's flair or sticky. Waiting here would make that check stale.
        if request["method"] == "POST" and (wait_s := self._budget.wait_s(priority)):
            raise DeferredError("no request can be spared", wait_s)
        async with self._budget.spend(priority):
            await self._renew_token()
            sent_at = self._clock.now()
            # The library's exceptions hold the request's token or password, so none is chained.
            try:
                answer = await self._reddit.request(**request)
            except RedditAPIException as error:
                raise _api_error(error.items[0].error_type, error.items[0].message or "") from None
            except exceptions.ResponseException as error:
                raise await self._http_error(error.response) from None
            except exceptions.RequestException as error:
                # The library trips over a 401 that lacks its usual header, having dropped the token.
                # A dropped token alone proves nothing: it may have lapsed while a stored write hung.
                if isinstance(error.original_exception, LookupError) and not self._authorizer.is_valid():
                    raise _ExpiredTokenError from None
                raise UnavailableError(_no_answer(error)) from None
        self._too_many_in_a_row = 0
        self.clock_offset_s = measure_offset_s(self._limiter.date, sent_at, self._clock.now())
        return answer

    async def _renew_token(self) -> None:
        async with self._signing_in:  # Or every waiting request would fetch a token of its own.
            if self._authorizer.is_valid():
                return
            if (wait_s := self._budget.paused_s) > 0:  # The request ahead of this one was turned away.
                raise DeferredError("not signed in", wait_s)
            try:
                await self._authorizer.refresh()
            except exceptions.OAuthException as error:
                raise self._pause_signed_out(error.error) from None
            except exceptions.ResponseException as error:
                if (status := error.response.status) in {400, 401, 403}:
                    raise self._pause_signed_out(f"HTTP {status}") from None
                if status == 429:
                    raise self._pause_for_429(error.response) from None
                raise self._back_off_sign_in(f"HTTP {status}") from None
            except exceptions.RequestException as error:
                raise self._back_off_sign_in(_no_answer(error)) from None
            except (
                KeyError,
                TypeError,
                ValueError,
                aiohttp.ClientError,
            ):  # A web page, or JSON with no token.
                raise self._back_off_sign_in("an unreadable answer") from None
            self._failed_sign_ins = 0
            conceal(self._authorizer.access_token)

    def _back_off_sign_in(self, why: str) -> DeferredError:
        self._failed_sign_ins += 1
        excess = self._failed_sign_ins - _FREE_SIGN_IN_FAILURES
        wait_s = min(2**excess, _SIGNED_OUT_S) if excess > 0 else 0
        self._budget.pause(wait_s)
        return DeferredError(f"cannot sign in: {why}", wait_s)

    async def _http_error(self, response: aiohttp.ClientResponse) -> Exception:
        status = response.status
        if status == 401:
            return _ExpiredTokenError()
        if status == 429:
            return self._pause_for_429(response)
        if not 300 <= status < 500 or status == 408:
            return UnavailableError(f"HTTP {status}" if status >= 300 else "an unreadable answer")
        reason = ""
        with suppress(ValueError, AttributeError):
            reason = (await response.json(content_type=None)).get("reason", "")
        if "insufficient_scope" in response.headers.get("www-authenticate", ""):
            reason = "the token lacks a scope"
        if location := response.headers.get("location"):
            reason = "no such subreddit" if "/subreddits/search" in location else "a redirect"
            return RedirectedError(f"HTTP {status}: {reason}", location)
        return RefusedError(f"HTTP {status}: {reason}" if reason else f"HTTP {status}", lasting=status == 403)

    def _pause_for_429(self, response: aiohttp.ClientResponse) -> DeferredError:
        self._too_many_in_a_row += 1
        asked = response.headers.get("retry-after", "")
        wait_s = min(
            WINDOW_S, max(int(asked) if asked.isdecimal() else 0, 2 ** min(self._too_many_in_a_row, 10))
        )
        self._budget.pause(wait_s)
        return DeferredError("HTTP 429: too many requests", wait_s)

    def _pause_signed_out(self, why: str) -> SignedOutError:
        self._budget.pause(_SIGNED_OUT_S)
        return SignedOutError(f"Reddit rejects the credentials ({why})", _SIGNED_OUT_S)


class _ExpiredTokenError(Exception):
    pass


def _no_answer(error: exceptions.RequestException) -> str:
    return f"no usable answer ({type(error.original_exception).__name__})"


def _api_error(code: str, message: str) -> ForumError:
    if code != "RATELIMIT":
        return RefusedError(code)
    parts = [(int(number), _UNITS_S[unit]) for number, unit in _WAIT.findall(message)]
    if not parts:
        return DeferredError(code, MINUTE)
    rounding_s = min(unit_s for _, unit_s in parts)  # Reddit rounds down.
    return DeferredError(code, sum(number * unit_s for number, unit_s in parts) + rounding_s)
