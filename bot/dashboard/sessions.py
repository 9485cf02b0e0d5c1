"""Session cookies, and the tokens that tie a form to a session."""

import hashlib
import hmac
import secrets
import time

from aiohttp import web

from pipeline.clock import DAY, Clock
from pipeline.ledger import Ledger, moderators
from pipeline.ledger.moderators import Moderator

_LIFETIME_S = 30 * DAY


class Sessions:
    """A moderator's session is a row in the ledger. The operator's is a cookie signed with the token.

    So the operator can sign in while the ledger cannot be written, and a new token ends those sessions.
    """

    def __init__(self, ledger: Ledger, clock: Clock, token: str, retention_s: float) -> None:
        self._ledger, self._clock = ledger, clock
        self._signing_key = token or secrets.token_hex()
        self._moderator_lifetime_s = min(_LIFETIME_S, retention_s)  # The row holds their name.

    def is_operator(self, request: web.Request) -> bool:
        cookie = self._cookie(request)
        payload, _, signature = cookie.rpartition(".")
        if not constant_time_equal(signature, self._sign("session", payload)):
            return False
        now = time.time()
        expires_at = int(payload.partition(".")[0])
        return now < expires_at and moderators.find(self._ledger, "revoked", cookie, now) is None

    def moderator(self, request: web.Request) -> Moderator | None:
        return moderators.find(self._ledger, "session", self._cookie(request), self._clock.now())

    def start_operator(self, request: web.Request, response: web.Response) -> None:
        payload = f"{int(time.time() + _LIFETIME_S)}.{secrets.token_hex(8)}"
        self._set_cookie(request, response, f"{payload}.{self._sign('session', payload)}")

    def redeem_link(self, request: web.Request, response: web.Response, code: str) -> bool:
        """Use up a sign-in link to start a session. Return False if it is unknown, used or expired."""
        now = self._clock.now()
        with self._ledger.transaction():
            moderator = moderators.find(self._ledger, "link", code, now)
            if moderator is None:
                return False
            moderators.delete(self._ledger, code)
            secret = moderators.issue(self._ledger, "session", moderator, now + self._moderator_lifetime_s)
        self._set_cookie(request, response, secret)
        return True

    def is_valid_link(self, code: str) -> bool:
        return moderators.find(self._ledger, "link", code, self._clock.now()) is not None

    def end(self, request: web.Request, response: web.Response) -> None:
        """End the session in the ledger too, so that a copy of its cookie is useless."""
        if self.is_operator(request):
            moderators.revoke(self._ledger, self._cookie(request), time.time() + _LIFETIME_S)
        elif self.moderator(request):
            moderators.delete(self._ledger, self._cookie(request))
        response.del_cookie(self._cookie_name(request))

    def form_token(self, request: web.Request) -> str:
        """Return the value that this session's forms must send back. Another site cannot know it."""
        return self._sign("form", self._cookie(request))

    def _cookie(self, request: web.Request) -> str:
        return request.cookies.get(self._cookie_name(request), "")

    def _cookie_name(self, request: web.Request) -> str:
        """Browsers share cookies between the ports of a host, so each dashboard needs a name of its own."""
        identity = f"{request.headers.get('Host')} {self._ledger.path.absolute()}"
        return f"updraft-{_digest(identity).hex()[:8]}"

    def _set_cookie(self, request: web.Request, response: web.Response, value: str) -> None:
        over_https = request.headers.get("Origin", "").startswith("https:")
        response.set_cookie(
            self._cookie_name(request),
            value,
            max_age=_LIFETIME_S,
            httponly=True,
            samesite="Lax",
            secure=over_https or request.headers.get("X-Forwarded-Proto") == "https",
        )

    def _sign(self, purpose: str, text: str) -> str:
        return hmac.new(_digest(self._signing_key), _digest(f"{purpose} {text}"), "sha256").hexdigest()


def constant_time_equal(given: str, wanted: str) -> bool:
    """Compare in a time that reveals neither the content nor the length of `wanted`."""
    return hmac.compare_digest(_digest(given), _digest(wanted))


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()
