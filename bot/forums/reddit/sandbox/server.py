"""The sandbox's HTTP server. A request meets OAuth, the quota and any fault, and then its endpoint."""

from collections.abc import Awaitable, Callable, Iterable
from email.utils import formatdate
from functools import partial
from typing import Self

import msgspec
from aiohttp import web

from bot.forums.reddit.sandbox import oauth
from bot.forums.reddit.sandbox.api import ROUTES
from bot.forums.reddit.sandbox.api.protocol import ApiError, Params, Route
from bot.forums.reddit.sandbox.faults import Faults
from bot.forums.reddit.sandbox.people import People
from bot.forums.reddit.sandbox.quota import Quota
from bot.forums.reddit.sandbox.state import Request
from bot.forums.reddit.sandbox.world import BOT, MODERATOR, World
from pipeline.clock import Clock
from pipeline.items import Record

_REQUESTS_KEPT = 50_000


class Sandbox:
    """Serves the records on a free loopback port, inside `async with`. Each appears at its posting time.

    The bot's account and `moderator` moderate every subreddit, with all permissions. `communities`
    names subreddits that exist although no record is theirs.
    """

    client_id = oauth.CLIENT_ID
    client_secret = oauth.CLIENT_SECRET
    username = BOT
    password = oauth.PASSWORD
    refresh_token = oauth.REFRESH_TOKEN
    moderator = MODERATOR
    url: str

    def __init__(
        self,
        records: Iterable[Record],
        clock: Clock,
        *,
        communities: Iterable[str] = (),
        quota: int = 1000,
        seed: int = 0,
    ) -> None:
        world = self._world = World(clock, seed)
        world.add(records)
        for name in communities:
            world.add_subreddit(name.lower())
        self.clock = clock
        self.oauth = oauth.OAuth(clock)
        self.quota = Quota(clock, quota)
        self.people = People(world)
        self.faults = Faults(world, self.oauth, seed)
        self.things = world.things
        self.subreddits = world.subreddits
        # What the bot has done, oldest first. A write made twice is there twice.
        self.flairs = world.flairs
        self.replies = world.replies
        self.reports = world.reports
        self.modmail = world.modmail
        self.sent = world.sent
        self.requests: list[Request] = []  # In a long run, only the latest.

    def add(self, records: Iterable[Record]) -> None:
        self._world.add(records)

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=4 * 2**20)
        app.router.add_post(oauth.TOKEN_PATH, partial(self._serve, self._grant))
        for route in ROUTES:
            handler = partial(self._serve, partial(self._call, route))
            # Clients never follow redirects, so both spellings are served.
            for path in (route.path, f"{route.path}/"):
                app.router.add_route(route.method, path, handler)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self.faults.clear()
        await self._runner.cleanup()

    async def _serve(
        self, answer: Callable[[web.Request, Params], Awaitable[web.Response]], request: web.Request
    ) -> web.Response:
        form = {key: str(value) for key, value in (await request.post()).items()}
        params = {**request.query, **form, **request.match_info}
        kept = {} if request.path == oauth.TOKEN_PATH else params
        entry = Request(request.method, request.path.rstrip("/"), kept, self.clock.now())
        self.requests.append(entry)
        if len(self.requests) > 2 * _REQUESTS_KEPT:
            del self.requests[:-_REQUESTS_KEPT]
        try:
            response = await answer(request, params)
        except ApiError as error:
            response = _response(error.status, error.body, error.headers, params)
        response.headers["Date"] = formatdate(self.clock.now(), usegmt=True)
        entry.status = response.status
        return response

    async def _grant(self, request: web.Request, params: Params) -> web.Response:
        if fault := self.faults.draw(request.path, is_write=False):
            await self.faults.apply(fault, request)
        return _response(200, self.oauth.grant(request.headers.get("authorization", ""), params), {}, params)

    async def _call(self, route: Route, request: web.Request, params: Params) -> web.Response:
        token = self.oauth.authenticate(request.headers.get("authorization", ""))
        headers = self.quota.spend()
        fault = self.faults.draw(request.path, is_write=route.method == "POST")
        if fault and not fault.startswith("stored"):
            await self.faults.apply(fault, request)
        try:
            self.oauth.authorize(token, route.scope)
            response = _response(route.status, route.answer(self._world, params), headers, params)
        except ApiError as error:
            response = _response(error.status, error.body, headers | error.headers, params)
        if fault:
            await self.faults.apply(fault, request)
        return response


def _response(status: int, body: object, headers: dict[str, str], params: Params) -> web.Response:
    if isinstance(body, str):
        return web.Response(status=status, headers=headers, text=body, content_type="text/html")
    encoded = msgspec.json.encode(body)
    if params.get("raw_json") != "1":
        encoded = encoded.replace(b"&", b"&amp;").replace(b"<", b"&lt;").replace(b">", b"&gt;")
    return web.Response(status=status, headers=headers, body=encoded, content_type="application/json")
