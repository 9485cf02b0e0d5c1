"""One HTTP request to an instance: within the budget, sent once, with its failure classified."""

import asyncio
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import aiohttp

from bot.config.instance import InstanceSettings
from bot.forums.base import DeferredError, Priority, UnavailableError
from bot.forums.clock_offset import measure_offset_s
from bot.forums.instance.budget import Budget
from bot.forums.instance.errors import RateLimitError, error_from
from pipeline.clock import HOUR, Clock

_TIMEOUT_S = 30
_MOST_BYTES = 20_000_000  # Fifty posts of the greatest length come to under 10 MB.
_MOST_AT_ONCE = 2
_LONGEST_WRITE_WAIT_S = 15  # A write rests on a look just before it, which a long wait would outdate.
_LONGEST_RETRY_AFTER_S = HOUR


class Transport:
    def __init__(self, settings: InstanceSettings, clock: Clock) -> None:
        self.budget = Budget(clock)
        self.clock_offset_s: float | None = None  # The server's time less ours.
        self._url, self._clock = settings.url, clock
        self._slots = asyncio.Semaphore(_MOST_AT_ONCE)
        self._writing = asyncio.Lock()
        operator = f" (operator: {settings.operator})" if settings.operator else ""
        self._http = aiohttp.ClientSession(
            headers={"User-Agent": f"updraft/{version('updraft')}{operator}"},
            timeout=aiohttp.ClientTimeout(total=_TIMEOUT_S),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        await self._http.close()

    async def read(self, path: str, query: Mapping[str, Any], token: str, priority: Priority) -> bytes:
        """Return the body of a GET, waiting for the budget if need be."""
        params = {name: _query_value(value) for name, value in query.items()}
        await self.budget.take(priority)
        try:
            return await self._send("GET", path, token, params=params)
        except RateLimitError as error:
            raise DeferredError(str(error), self.budget.back_off()) from None

    async def write(self, method: str, path: str, body: Mapping[str, Any], token: str, window: str) -> bytes:
        """Return the answer's body. Raises DeferredError if the budget or the window has no room."""
        async with self._writing:  # Or two writes could both take a window's last place.
            if wait_s := self.budget.write_wait_s(window):
                raise DeferredError(f"the server allows no more {window} for now", wait_s)
            wait_s = self.budget.wait_s(Priority.ACT)
            if wait_s > _LONGEST_WRITE_WAIT_S:
                raise DeferredError("no request can be spared", wait_s)
            await self.budget.take(Priority.ACT)
            try:
                return await self._send(method, path, token, json=body)
            except RateLimitError as error:
                raise DeferredError(str(error), self.budget.close_window(window)) from None
            except _NotSentError as error:
                raise DeferredError(str(error), self.budget.wait_s(Priority.ACT)) from None
            finally:
                self.budget.record_write(window)

    async def _send(self, method: str, path: str, token: str, **content: Any) -> bytes:
        async with self._slots:
            began = self._clock.now()
            # aiohttp's exceptions hold the request's headers, and so the token. None is chained.
            try:
                status, headers, body = await self._exchange(method, path, token, content)
            except aiohttp.ClientConnectorError as error:
                self.budget.back_off()
                raise _NotSentError(f"cannot connect ({type(error.os_error).__name__})") from None
            except (aiohttp.ClientError, TimeoutError) as error:
                self.budget.back_off()
                raise UnavailableError(f"no usable answer ({type(error).__name__})") from None
            finally:
                self.budget.record_answer(self._clock.now() - began)
        offset_s = measure_offset_s(headers.get("Date", ""), began, self._clock.now())
        if offset_s is not None:
            self.clock_offset_s = offset_s
        if status == 200:
            return body
        asked_s = _retry_after_s(headers.get("Retry-After", ""))
        # A limit on one kind of write says nothing about reads.
        if status >= 500 or (asked_s and method == "GET"):
            self.budget.back_off(asked_s)
        raise error_from(status, body)

    async def _exchange(
        self, method: str, path: str, token: str, content: Mapping[str, Any]
    ) -> tuple[int, Mapping[str, str], bytes]:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # A redirect could carry the password to another host.
        request = self._http.request(
            method, self._url + path, headers=headers, allow_redirects=False, **content
        )
        async with request as response:
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > _MOST_BYTES:
                    raise UnavailableError(f"an answer of over {_MOST_BYTES // 1_000_000} MB")
            return response.status, response.headers, bytes(body)


class _NotSentError(UnavailableError):
    """No connection was made, so the request never left."""


def _query_value(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _retry_after_s(header: str) -> float:
    return min(_LONGEST_RETRY_AFTER_S, float(header)) if header.isdecimal() else 0.0
