"""The stand-in's HTTP server: sign-in, rate limits and faults, and then the endpoint."""

from collections import defaultdict
from email.utils import formatdate

from aiohttp import web

from bot.config.instance import InstanceSettings
from tests.support.instance.api import Api, ApiError, error_answer
from tests.support.instance.state import State
from tests.support.instance.views import LEMMY_1, LEMMY_19, PIEFED

PREFIXES = {PIEFED: "/api/alpha/", LEMMY_19: "/api/v3/", LEMMY_1: "/api/v4/"}
_LOGINS = {"POST user/login", "POST account/auth/login"}
_ROBOTS = "User-agent: *\n  Content-Signal: ai-train=no, search=yes, ai-input=no\n"


class StandIn:
    """Serves on a free loopback port, inside `async with`. Set `server` to upgrade it.

    `bot` and `moderator` moderate `community`, and `member` does not. `limits` holds the requests and
    the seconds of each rate limit, and starts as the server's defaults.
    """

    def __init__(self, server, clock):
        self.server, self.clock = server, clock
        self.state = state = State(clock)
        self.bot, self.moderator, self.member = map(
            state.add_person, ("the_bot", "the_moderator", "the_member")
        )
        self.community = state.add_community("gardening", [self.moderator, self.bot])
        self.limits = {"message": (180, 60), "comment": (6, 600)}
        if server == PIEFED:
            self.limits = {"comment": (3, 60), "private_message": (3, 60)}
        self.tokens = {}
        self.requests = []  # Each as "METHOD path".
        self.user_agents = set()
        self.answer_s = 0  # How far the clock moves during each request.
        # By "METHOD path", what happens to the next such requests: None, "stored then 400", or a response.
        self.faults = defaultdict(list)
        self._counted = defaultdict(list)

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._serve)
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"http://{self.host}"
        self.settings = InstanceSettings(url=self.url, training_permitted=True, operator="the_operator")
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def post(self, title="A post", *, author=None, **fields):
        """Add a post without a request. `fields` are a Thing's."""
        return self.state.add_thing(self.community, author or self.member, title=title, **fields)

    def comment(self, post, text="A comment", *, author=None, **fields):
        return self.state.add_thing(post.community, author or self.member, post=post, text=text, **fields)

    def name(self, thing):
        return f"{self.host}/{thing.kind}/{thing.id}"

    async def _serve(self, request):
        route = f"{request.method} {request.path.removeprefix(PREFIXES[self.server])}"
        self.requests.append(route)
        self.user_agents.add(request.headers.get("User-Agent"))
        if self.answer_s:
            self.clock.advance(self.answer_s)
        fault = self.faults[route].pop(0) if self.faults[route] else None
        if isinstance(fault, web.Response):
            return fault
        given = await request.json() if request.can_read_body else dict(request.query)
        try:
            response = self._answer(route, given, request.headers.get("Authorization", ""))
            if fault == "stored then 400":
                raise ApiError("fault")
        except ApiError as error:
            status, body = error_answer(self.server, error.args[0])
            response = web.json_response(body, status=status)
        response.headers["Date"] = formatdate(self.clock.now(), usegmt=True)
        return response

    def _answer(self, route, given, authorization):
        if route == "GET /nodeinfo/2.1":
            name, _, version = self.server.partition("-")
            return web.json_response({"software": {"name": name, "version": version}})
        if route == "GET /robots.txt" and self.server == PIEFED:
            return web.Response(text=_ROBOTS)
        if self._is_over_limit(route):
            return self._too_many_requests()
        if route in _LOGINS:
            return web.json_response(self._log_in(given))
        viewer = self.tokens.get(authorization.removeprefix("Bearer "))
        if authorization and not viewer and self.server == PIEFED:  # Lemmy goes on as for a visitor.
            raise ApiError("token")
        api = Api(self.server, self.state, self.host, viewer)
        endpoint = (api.routes() | {"GET site": lambda _: api.site(self.limits)}).get(route)
        return web.json_response(endpoint(given)) if endpoint else web.Response(status=404)

    def _log_in(self, given):
        credentials = given["username" if self.server == PIEFED else "username_or_email"], given["password"]
        for person in self.state.people:
            if (person.name, person.password) == credentials and not person.home:
                token = f"token-{next(self.state.ids)}"
                self.tokens[token] = person
                return {"jwt": token}
        raise ApiError("password")

    def _is_over_limit(self, route):
        name = route.removeprefix("POST ")
        if name not in self.limits:
            name = "message"
        if name not in self.limits:
            return False
        (allowed, window_s), now = self.limits[name], self.clock.now()
        self._counted[name] = recent = [moment for moment in self._counted[name] if moment > now - window_s]
        if len(recent) >= allowed:
            return True
        recent.append(now)
        return False

    def _too_many_requests(self):
        if self.server == PIEFED:
            return web.Response(status=429, text="<!doctype html>", content_type="text/html")
        if self.server == LEMMY_19:
            return web.json_response({"error": "rate_limit_error"}, status=400)
        return web.json_response({"error": "too_many_requests"}, status=429)
