"""What the endpoints share: routes, Reddit's ways of refusing, and paging."""

from collections.abc import Callable, Iterable
from http import HTTPStatus
from itertools import dropwhile, islice
from typing import Any, NamedTuple, Protocol, TypeVar

from bot.forums.reddit.sandbox.state import Subreddit, Thing
from bot.forums.reddit.sandbox.world import LISTING_REACH, World

PAGE_SIZE = 100
Json = dict[str, Any]
Params = dict[str, str]  # From the path, the query and the form together.


class Route(NamedTuple):
    method: str
    path: str
    scope: str
    answer: Callable[[World, Params], object]
    status: int = 200


class ApiError(Exception):
    """Ends a request with this answer."""

    def __init__(self, status: int, body: Json | str, headers: dict[str, str] | None = None) -> None:
        self.status = status
        self.body = body  # A string is sent as HTML.
        self.headers = headers or {}


def http_error(status: int, headers: dict[str, str] | None = None, **details: object) -> ApiError:
    return ApiError(status, {"message": HTTPStatus(status).phrase, "error": status, **details}, headers)


def html_error(status: int, headers: dict[str, str] | None = None) -> ApiError:
    return ApiError(status, f"<!doctype html><title>{HTTPStatus(status).phrase}</title>", headers)


def form_error(code: str, explanation: str, field: str | None) -> ApiError:
    """Most writes are refused inside an HTTP 200."""
    return ApiError(200, {"json": {"errors": [[code, explanation, field]]}})


def text_of(params: Params, field: str, limit: int, error: Callable[..., ApiError] = form_error) -> str:
    text = params.get(field, "")
    if not text.strip():
        raise error("NO_TEXT", "we need something here", field)
    if len(text) > limit:
        raise error("TOO_LONG", f"this is too long (max: {limit})", field)
    return text


def done(*things: Json) -> Json:
    return {"json": {"errors": [], "data": {"things": things}} if things else {"errors": []}}


def subreddit_of(world: World, name: str, permission: str | None = None) -> Subreddit:
    subreddit = world.subreddits.get(name.lower())
    if subreddit is None:
        raise http_error(302, {"location": "/subreddits/search"})
    if subreddit.access != "public":
        raise http_error(404 if subreddit.access == "banned" else 403, reason=subreddit.access)
    if permission and not world.permits(subreddit.name, permission):
        raise http_error(403)
    return subreddit


def target_of(world: World, params: Params, field: str) -> Thing:
    if (thing := world.find(params.get(field, ""))) is None:
        raise http_error(403)
    return thing


def number_of(params: Params, field: str, default: int, most: int) -> int:
    value = params.get(field, "")
    return min(int(value), most) if value.isdecimal() and int(value) else default


def is_true(params: Params, field: str) -> bool:
    return params.get(field, "").lower() in ("true", "on", "1")


def listing(children: list[Json], after: str | None = None) -> Json:
    data = {"after": after, "before": None, "dist": len(children), "modhash": None, "geo_filter": ""}
    return {"kind": "Listing", "data": data | {"children": children}}


class _Named(Protocol):
    @property
    def name(self) -> str: ...


_Entry = TypeVar("_Entry", bound=_Named)


def page(newest_first: Iterable[_Entry], params: Params, shape: Callable[[_Entry], Json]) -> Json:
    """One page of a listing. An anchor that is no longer in the listing gives an empty one."""
    limit = number_of(params, "limit", 25, PAGE_SIZE)
    entries: Iterable[_Entry] = islice(newest_first, LISTING_REACH)
    if after := params.get("after"):
        entries = islice(dropwhile(lambda entry: entry.name != after, entries), 1, None)
    elif before := params.get("before"):
        newer: list[_Entry] = []
        for entry in entries:
            if entry.name == before:
                return listing([shape(entry) for entry in newer[-limit:]])
            newer.append(entry)
        return listing([])
    found = list(islice(entries, limit + 1))
    return listing(
        [shape(entry) for entry in found[:limit]], found[limit - 1].name if found[limit:] else None
    )
