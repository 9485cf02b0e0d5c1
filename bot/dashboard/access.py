"""Who may see the dashboard: anyone on this machine or, once there is a token, only those who hold it."""

import hashlib
import hmac
import time
from collections.abc import Collection

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.config.dashboard import LOOPBACK
from bot.dashboard.rendering import error_page, html_response, render
from pipeline.clock import DAY

SHORTEST_TOKEN = 16
TOKEN_ADVICE = f"Set UPDRAFT_DASHBOARD_TOKEN to {SHORTEST_TOKEN} or more random characters."

_COOKIE = "updraft"
_SESSION_S = 30 * DAY
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Server": "Updraft",
}


async def add_security_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def token_problem(interface: str, token: str) -> str | None:
    if token and len(token) < SHORTEST_TOKEN:
        return f"The dashboard's token is too short. {TOKEN_ADVICE}"
    if not token and interface not in LOOPBACK:
        return f"The dashboard listens beyond this machine, so it needs a token. {TOKEN_ADVICE}"
    return None


class AccessControl:
    def __init__(self, interface: str, token: str, open_paths: Collection[str]) -> None:
        self._token, self._open_paths = token, open_paths
        self.problem = token_problem(interface, token)  # While there is one, nobody gets in.

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in self._open_paths:
            return await handler(request)
        if self.problem:
            return error_page(403, "The dashboard is locked", self.problem)
        if self._holds_token(request) if self._token else _is_local(request):
            return await handler(request)
        if not self._token:
            return error_page(
                403, "This address needs a token", f"Open it as localhost instead. {TOKEN_ADVICE}"
            )
        return await self._sign_in(request)

    def _holds_token(self, request: web.Request) -> bool:
        expires, _, signature = request.cookies.get(_COOKIE, "").partition(".")
        if _equal(signature, self._sign(expires)) and time.time() < int(expires):
            return True
        return _equal(request.headers.get("Authorization", ""), f"Bearer {self._token}")

    async def _sign_in(self, request: web.Request) -> web.Response:
        """Show the sign-in form in place of the requested page, or check the token that it posted."""
        tried = request.method == "POST" and request.content_type == "application/x-www-form-urlencoded"
        try:
            given = str((await request.post()).get("token", "")) if tried else ""
        except (ValueError, LookupError):  # Not text, or in an unknown character set.
            given = ""
        if not _equal(given.strip(), self._token):
            response = html_response(render("sign_in", tried=tried), 401)
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        response = web.Response(status=303, headers={"Location": "/" + request.raw_path.lstrip("/\\")})
        expires = str(int(time.time() + _SESSION_S))
        response.set_cookie(
            _COOKIE,
            f"{expires}.{self._sign(expires)}",
            max_age=_SESSION_S,
            httponly=True,
            samesite="Lax",
            secure=request.headers.get("X-Forwarded-Proto") == "https",
        )
        return response

    def _sign(self, expires: str) -> str:
        return hmac.new(_bytes(self._token), _bytes(expires), "sha256").hexdigest()


def _is_local(request: web.Request) -> bool:
    """Return whether a request is addressed to loopback. This refuses DNS rebinding and proxies."""
    host = request.headers.get("Host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return name in LOOPBACK and not any(key in request.headers for key in ("Forwarded", "X-Forwarded-For"))


def _equal(given: str, wanted: str) -> bool:
    """Compare in constant time, whatever the lengths."""
    return hmac.compare_digest(*(hashlib.sha256(_bytes(text)).digest() for text in (given, wanted)))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
