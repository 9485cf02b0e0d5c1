"""What a server's error means.

Nearly every failure is an HTTP 400, including faults that come after a write was stored. So only the
codes listed here count as refusals. After any other, the outcome is unknown.
"""

import msgspec

from bot.forums.base import ForumError, RefusedError, UnavailableError
from bot.forums.instance.schema import Failure

_LONGEST_CODE = 150


class MissingError(RefusedError):
    """The server has no such item, person or community."""


class CredentialsError(RefusedError):
    """The server rejects the token or the password."""


class RateLimitError(RefusedError):
    """The server has had too many requests from this address."""


_MISSING = (
    "not_found",
    "couldnt_find_",
    "couldnt_parse_pagination_token",
    "resolve_object_failed",
    "No object found",
    "error - unknown community",
    "'NoneType' object has no attribute 'community_id'",  # PieFed, asked for a comment that it lacks.
)
_CREDENTIALS = (
    "incorrect_login",
    "not_logged_in",
    "missing_totp_token",
    "email_not_verified",
    "registration_application_is_pending",
    "registration_denied",
    "site_ban",
)
_RATE_LIMITS = ("rate_limit", "too_many_requests")
# Refusals that will hold for other items too.
_LASTING = (
    "not_a_mod",
    "banned_from_community",
    "person_is_banned_from_community",
    "instance_is_private",
    "language_not_allowed",
    "too_many_items",
    "alpha api is not enabled",
    "Banned from commenting",
    "Insufficient permissions",
    "insufficient permission",
    "Private community",
    "You are not permitted to comment",
)
_REFUSALS = (
    "blocked_url",
    "couldnt_create_report",
    "deleted",
    "invalid_",
    "locked",
    "no_comment_edit_allowed",
    "person_is_blocked",
    "slurs",
    "tag_not_in_community",
    "Blocked phrase",
    "Comments are disabled",
    "Duplicate reply",
    "Replier blocked",
    "The author of the parent",
    "Validation failed",
    "You are not permitted to send a private message",
)


def error_from(status: int, body: bytes) -> ForumError:
    """Return the error for an answer whose status is not 200."""
    code = _code(body)
    why = code or f"HTTP {status}"
    if status == 429 or code.startswith(_RATE_LIMITS):
        return RateLimitError("too many requests")
    if status >= 500:
        return UnavailableError(f"HTTP {status}")
    if 300 <= status < 400:
        return RefusedError(f"HTTP {status}: the server redirects to another address", lasting=True)
    if code.startswith(_MISSING):
        return MissingError(why)
    if code.startswith(_CREDENTIALS):
        return CredentialsError(why, lasting=True)
    if code.startswith(_LASTING) or status in {401, 403}:
        return RefusedError(why, lasting=True)
    if code.startswith(_REFUSALS):
        return RefusedError(why)
    return UnavailableError(why)


def _code(body: bytes) -> str:
    """Return the first line of the server's reason, or "" for a web page.

    Further lines can hold a failed query, with users' text in it.
    """
    try:
        code = msgspec.json.decode(body, type=Failure).code
    except (msgspec.DecodeError, UnicodeDecodeError):
        return ""
    return code.partition("\n")[0][:_LONGEST_CODE]
