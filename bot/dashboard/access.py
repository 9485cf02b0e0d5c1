"""Who may use the dashboard, and for which communities.

The operator is whoever holds the token or, while there is none, anyone on this machine. A moderator signs in
with a one-time link.
"""

from collections.abc import Collection
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler
from multidict import MultiDict

from bot.actions.sign_in import SIGN_IN_PATH
from bot.config.dashboard import LOOPBACK
from bot.dashboard.rendering import error_page, html_response, redirect, render
from bot.dashboard.sessions import Sessions, constant_time_equal
from bot.dashboard.teams import Teams, TeamsUnknownError

SHORTEST_TOKEN = 16
TOKEN_ADVICE = f"Set UPDRAFT_DASHBOARD_TOKEN to {SHORTEST_TOKEN} or more random characters."

_SIGN_OUT_PATH = "/sign-out"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # Under "no-referrer", browsers hide the Origin of our own forms.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Server": "Updraft",
}


@dataclass(frozen=True, kw_only=True)
class Viewer:
    person: str | None = None  # None for the operator.
    communities: Collection[str] = ()  # A moderator's. The operator may open all.
    form_token: str
    can_sign_out: bool = True

    @property
    def is_operator(self) -> bool:
        return self.person is None

    def may_open(self, community: str) -> bool:
        return self.is_operator or community in self.communities


VIEWER = web.RequestKey("viewer", Viewer)


async def add_security_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def token_problem(interface: str, token: str, public_url: str = "") -> str | None:
    """Return why the dashboard must stay locked, or None."""
    if token and len(token) < SHORTEST_TOKEN:
        return f"The dashboard's token is too short. {TOKEN_ADVICE}"
    if not token and interface not in LOOPBACK:
        return f"The dashboard listens beyond this machine, so it needs a token. {TOKEN_ADVICE}"
    if not token and public_url:  # A proxy can make any visitor look local.
        return f"The dashboard has a public address, so it needs a token. {TOKEN_ADVICE}"
    return None


async def read_form(request: web.Request) -> MultiDict[str]:
    """Return a posted form's fields. Anything else reads as an empty form."""
    if request.method != "POST" or request.content_type != "application/x-www-form-urlencoded":
        return MultiDict()
    try:
        return MultiDict((key, str(value)) for key, value in (await request.post()).items())
    except (ValueError, LookupError):  # Not text, or in an unknown character set.
        return MultiDict()


@dataclass(frozen=True, kw_only=True)
class AccessControl:
    interface: str
    public_url: str
    token: str
    sessions: Sessions
    teams: Teams
    open_paths: Collection[str]
    operator_paths: Collection[str]

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Handle signing in and out, and set `request[VIEWER]` for every other route."""
        if request.path in self.open_paths:
            return await handler(request)
        refusal = self._refusal(request)
        if refusal is not None:
            return refusal
        form = await read_form(request)
        if self.token and "token" in form:
            return self._sign_in_with_token(request, form["token"])
        if request.path == SIGN_IN_PATH:
            return self._sign_in_with_link(request)
        if request.path == _SIGN_OUT_PATH:
            return self._sign_out(request, form)
        return await self._authorise(request, form, handler)

    def _refusal(self, request: web.Request) -> web.Response | None:
        problem = token_problem(self.interface, self.token, self.public_url)
        if problem:
            return error_page(403, "The dashboard is locked", problem)
        if not self.token and not _is_local(request):
            return error_page(403, "This address needs a token", f"Open it as localhost. {TOKEN_ADVICE}")
        if request.method == "POST" and self._is_cross_site(request):
            return error_page(403, "Nothing was changed", "That form came from another site.")
        return None

    async def _authorise(
        self, request: web.Request, form: MultiDict[str], handler: Handler
    ) -> web.StreamResponse:
        try:
            viewer = await self._viewer(request)
        except TeamsUnknownError:
            text = "The forum is not answering, so Updraft cannot check what you moderate. Try again soon."
            return error_page(503, "Cannot check your access", text)
        if viewer is None:
            return self._sign_in_form()
        if not viewer.is_operator and not viewer.communities:
            return self._sign_in_form("You no longer moderate a community that this bot follows.")
        if not viewer.is_operator and request.path in self.operator_paths:
            return error_page(403, "For the operator only", "This address covers every community.")
        if request.method == "POST" and not self._has_form_token(request, form):
            return error_page(403, "Nothing was changed", "That form is out of date. Load the page again.")
        request[VIEWER] = viewer
        return await handler(request)

    async def _viewer(self, request: web.Request) -> Viewer | None:
        form_token = self.sessions.form_token(request)
        authorization = request.headers.get("Authorization", "")
        if not self.token or constant_time_equal(authorization, f"Bearer {self.token}"):
            return Viewer(form_token=form_token, can_sign_out=False)
        if self.sessions.is_operator(request):
            return Viewer(form_token=form_token)
        moderator = self.sessions.moderator(request)
        if moderator is None:
            return None
        communities = await self.teams.communities_of(moderator, fresh=request.method == "POST")
        return Viewer(person=moderator.person, communities=communities, form_token=form_token)

    def _sign_in_with_token(self, request: web.Request, given: str) -> web.Response:
        """The form stands in for the requested page, and posts back to the same address."""
        if not constant_time_equal(given.strip(), self.token):
            return self._sign_in_form("That is not the token.")
        response = redirect("/" + request.raw_path.lstrip("/\\"))
        self.sessions.start_operator(request, response)
        return response

    def _sign_in_with_link(self, request: web.Request) -> web.Response:
        """Only a POST uses the link up, because chat programs fetch links to preview them."""
        code, response = request.query.get("code", ""), redirect("/")
        if request.method != "POST" and self.sessions.is_valid_link(code):
            return html_response(render("sign_in_link"))
        if request.method == "POST" and self.sessions.redeem_link(request, response, code):
            return response
        signed_in = self.sessions.is_operator(request) or self.sessions.moderator(request)
        if signed_in or not code or not self.token:
            return response
        return self._sign_in_form("That link has expired, or has been used. Ask the bot for a new one.")

    def _sign_out(self, request: web.Request, form: MultiDict[str]) -> web.Response:
        response = redirect("/")
        if self._has_form_token(request, form):
            self.sessions.end(request, response)
        return response

    def _sign_in_form(self, problem: str = "") -> web.Response:
        html = render("sign_in", problem=problem, has_links=bool(self.public_url))
        response = html_response(html, 401)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def _has_form_token(self, request: web.Request, form: MultiDict[str]) -> bool:
        return constant_time_equal(form.get("form_token", ""), self.sessions.form_token(request))

    def _is_cross_site(self, request: web.Request) -> bool:
        """Return whether the browser says that another origin sent the request. This covers sign-in too."""
        if "Sec-Fetch-Site" in request.headers:  # Sent only to HTTPS and to localhost.
            return request.headers["Sec-Fetch-Site"] not in {"same-origin", "none"}
        own = {f"{scheme}://{request.headers.get('Host')}" for scheme in ("http", "https")}
        return request.headers.get("Origin") not in {None, self.public_url, *own}


def _is_local(request: web.Request) -> bool:
    """Return whether a request is addressed to loopback. This refuses DNS rebinding and proxies."""
    host = request.headers.get("Host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return name in LOOPBACK and not any(key in request.headers for key in ("Forwarded", "X-Forwarded-For"))
