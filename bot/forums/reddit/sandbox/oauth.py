"""Granting and checking access tokens."""

import base64
from itertools import count

from bot.forums.reddit.sandbox.api.protocol import Json, Params, form_error, http_error
from bot.forums.reddit.sandbox.world import BOT
from pipeline.clock import DAY, Clock

TOKEN_PATH = "/api/v1/access_token"
CLIENT_ID = "sandbox-client"
CLIENT_SECRET = "sandbox-client-secret"
PASSWORD = "sandbox-password"
REFRESH_TOKEN = "sandbox-refresh-token"
_BASIC = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()


class OAuth:
    def __init__(self, clock: Clock) -> None:
        self.scopes = ["*"]  # What the next token is granted.
        self.revoked = False
        self._clock = clock
        self._serials = count(1)
        # When each token expires, its scopes, and whether it stands for the account or only for the app.
        self._tokens: dict[str, tuple[float, list[str], bool]] = {}

    def grant(self, authorization: str, form: Params) -> Json:
        if self.revoked or authorization != f"Basic {_BASIC}":
            raise http_error(401)
        kind = form.get("grant_type")
        if kind not in ("password", "refresh_token", "client_credentials"):
            return {"error": "unsupported_grant_type"}
        if kind == "password" and (form.get("username", "").lower(), form.get("password")) != (BOT, PASSWORD):
            return {"error": "invalid_grant"}  # A failed login is an HTTP 200.
        if kind == "refresh_token" and form.get("refresh_token") != REFRESH_TOKEN:
            raise http_error(400)
        token = f"sandbox-access-token-{next(self._serials)}"
        self._tokens[token] = (self._clock.now() + DAY, list(self.scopes), kind != "client_credentials")
        return {
            "access_token": token,
            "token_type": "bearer",
            "expires_in": DAY,
            "scope": " ".join(self.scopes),
        }

    def authenticate(self, authorization: str) -> str:
        """The request's token, if it is good."""
        token = authorization.partition(" ")[2]
        if token not in self._tokens or self._clock.now() >= self._tokens[token][0]:
            raise http_error(401, _challenge("invalid_token"))
        return token

    def authorize(self, token: str, scope: str) -> None:
        _, scopes, has_account = self._tokens[token]
        if "*" not in scopes and scope not in scopes:
            raise http_error(403, _challenge("insufficient_scope"))
        if not has_account and scope not in ("read", "wikiread"):
            raise form_error("USER_REQUIRED", "Please log in to do that.", None)

    def expire(self) -> None:
        self._tokens.clear()


def _challenge(error: str) -> dict[str, str]:
    return {"www-authenticate": f'Bearer realm="reddit", error="{error}"'}
