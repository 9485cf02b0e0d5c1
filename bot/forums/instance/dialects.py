"""How PieFed, Lemmy 0.19 and Lemmy 1.0 differ. No other module of the adapter asks which it has."""

import math
import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from bot.forums.base import RefusedError
from bot.forums.instance.budget import Rate
from bot.forums.instance.schema import Software
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.files.instance import Aliases
from pipeline.items import HotRank

PAGE_SIZE = 50  # Lemmy's largest page. PieFed allows 100, but takes seconds over them.


class Route(NamedTuple):
    """One endpoint. Callers name its fields as Lemmy 0.19 does."""

    method: Literal["GET", "POST", "PUT"]
    path: str
    fixed: Mapping[str, Any] = {}  # Sent with every request.
    renamed: Mapping[str, str | None] = {}  # None for a field that it lacks.
    by_cursor: bool = False  # Whether a list is paged by cursor, and not by number.
    envelope: str = ""  # The field of the answer that holds what was asked for, if not the whole does.
    window: Literal["comments", "messages", "writes"] = "writes"  # The limit that a write counts against.

    def fields(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the query or body to send."""
        sent = dict(self.fixed)
        for name, value in given.items():
            own_name = self.renamed.get(name, name)
            if own_name and value is not None:
                sent[own_name] = value
        return sent


class Dialect(Struct, frozen=True, kw_only=True):
    name: str
    prefix: str
    aliases: Aliases  # From the server's names for the fields of its answers to those in `schema`.
    hot_rank: HotRank
    last_page_number: float = math.inf
    windows: Mapping[str, Rate] = {}  # Limits on writes that it does not publish.

    login: Route
    account: Route
    set_up_account: Route  # Marks the account as a bot, and has it shown every item.
    site: Route = Route("GET", "site")
    community: Route = Route("GET", "community")
    person: Route
    post: Route = Route("GET", "post")
    comment: Route = Route("GET", "comment")
    resolve: Route = Route("GET", "resolve_object")
    posts: Route
    comments: Route
    top_level_comments: Route
    front_page: Route

    reply: Route
    edit: Route
    distinguish: Route
    report_post: Route = Route("POST", "post/report")
    report_comment: Route = Route("POST", "comment/report")
    create_tag: Route | None = None
    set_tags: Route | None = None

    send_message: Route
    messages: Route  # Sent and received.
    inbox: tuple[Route, ...]  # What is unread.
    mark_read: Mapping[str, Route]  # By the kind of inbox entry.


def _lemmy_hot_rank(score: float, created: float, now: float) -> float:
    age_s = now - created
    if not 0 <= age_s < 7 * DAY:
        return 0.0
    return math.log10(max(2, score + 2)) / math.pow(age_s / HOUR + 2, 1.8)


def _piefed_hot_rank(score: float, created: float, now: float) -> float:
    """Ten times the score is worth 12.5 hours. The server counts from a fixed date, which sorts the same."""
    return math.copysign(math.log10(max(1, abs(score))), score) - (now - created) / 45_000


_COMMON_ALIASES = (
    ("posts", "items"),
    ("comments", "items"),
    ("private_messages", "items"),
    ("post_view", "view"),
    ("comment_view", "view"),
)
_SHOW_EVERY_POST = {"show_nsfw": True, "show_read": True, "show_hidden": True}
_LEMMY_BOT = {
    "bot_account": True,
    "show_nsfw": True,
    "show_bot_accounts": True,
    "show_read_posts": True,
    "discussion_languages": [],
}
_MARK_MESSAGE_READ = Route(
    "POST", "private_message/mark_as_read", {"read": True}, {"id": "private_message_id"}
)

LEMMY_V3 = Dialect(
    name="lemmy-v3",
    prefix="/api/v3",
    aliases=(*_COMMON_ALIASES, ("mentions", "items")),
    hot_rank=_lemmy_hot_rank,
    last_page_number=100,
    login=Route("POST", "user/login"),
    account=Route("GET", "site", envelope="my_user"),
    set_up_account=Route("PUT", "user/save_user_settings", _LEMMY_BOT),
    person=Route("GET", "user", {"limit": 1}),
    posts=Route("GET", "post/list", {"sort": "New", "type_": "All", **_SHOW_EVERY_POST}, by_cursor=True),
    comments=Route("GET", "comment/list", {"sort": "New", "type_": "All"}, {"creator_id": None}),
    top_level_comments=Route("GET", "comment/list", {"sort": "New", "type_": "All", "max_depth": 1}),
    front_page=Route("GET", "post/list", by_cursor=True),
    reply=Route("POST", "comment", window="comments"),
    edit=Route("PUT", "comment"),
    distinguish=Route("POST", "comment/distinguish", {"distinguished": True}),
    send_message=Route("POST", "private_message"),
    messages=Route("GET", "private_message/list"),
    inbox=(
        Route("GET", "private_message/list", {"unread_only": True}),
        Route("GET", "user/mention", {"unread_only": True, "sort": "New"}),
    ),
    mark_read={
        "message": _MARK_MESSAGE_READ,
        "mention": Route("POST", "user/mention/mark_as_read", {"read": True}, {"id": "person_mention_id"}),
    },
)

LEMMY_V4 = replace(
    LEMMY_V3,
    name="lemmy-v4",
    prefix="/api/v4",
    aliases=(
        *_COMMON_ALIASES,
        ("default_post_sort_type", "default_sort_type"),
        ("message_max_requests", "message"),
        ("message_interval_seconds", "message_per_second"),
        ("comment_max_requests", "comment"),
        ("comment_interval_seconds", "comment_per_second"),
    ),
    last_page_number=math.inf,
    login=Route("POST", "account/auth/login", {"stay_logged_in": True}),
    account=Route("GET", "account"),
    set_up_account=Route(
        "PUT", "account/settings/save", {**_LEMMY_BOT, "default_post_time_range_seconds": 0}
    ),
    person=Route("GET", "person"),
    posts=Route(
        "GET",
        "post/list",
        # A time range of 0 overrides the account's and the server's own.
        {"sort": "new", "type_": "all", "time_range_seconds": 0, "hide_posts_with_media": False}
        | _SHOW_EVERY_POST,
        by_cursor=True,
    ),
    comments=Route("GET", "comment/list", {"sort": "new", "type_": "all"}, by_cursor=True),
    top_level_comments=Route(
        "GET", "comment/list", {"sort": "new", "type_": "all", "max_depth": 1}, by_cursor=True
    ),
    create_tag=Route("POST", "community/tag"),
    set_tags=Route("PUT", "post/mod_edit"),
    messages=Route("GET", "account/notification/list", {"type_": "private_message"}, by_cursor=True),
    inbox=(Route("GET", "account/notification/list", {"unread_only": True}, by_cursor=True),),
    mark_read={
        "notification": Route(
            "POST", "account/notification/mark_as_read", {"read": True}, {"id": "notification_id"}
        )
    },
)

PIEFED = Dialect(
    name="piefed",
    prefix="/api/alpha",
    aliases=(
        *_COMMON_ALIASES,
        ("replies", "items"),
        ("comment_reply", "person_mention"),
    ),
    hot_rank=_piefed_hot_rank,
    windows={"comments": Rate(3, MINUTE), "messages": Rate(3, MINUTE)},
    login=Route("POST", "user/login", renamed={"username_or_email": "username"}),
    account=Route("GET", "user/me"),
    set_up_account=Route(
        "PUT",
        "user/save_user_settings",
        {"bot": True, "show_read_posts": True}
        | {f"{kind}_visibility": "Show" for kind in ("bot", "nsfw", "nsfl", "genai")},
    ),
    person=Route("GET", "user"),
    posts=Route("GET", "post/list", {"sort": "New", "ignore_sticky": True, "nsfw": "Include"}),
    comments=Route("GET", "comment/list", {"sort": "New"}, {"creator_id": "person_id"}),
    top_level_comments=Route("GET", "comment/list", {"sort": "New", "max_depth": 0}),
    front_page=Route("GET", "post/list", {"type_": "Popular", "sort": "Hot"}),
    reply=Route("POST", "comment", renamed={"content": "body"}, window="comments"),
    edit=Route("PUT", "comment", renamed={"content": "body"}),
    distinguish=Route(
        "POST", "comment/distinguish", {"distinguished": True}, {"comment_id": "comment_reply_id"}
    ),
    create_tag=Route("POST", "community/flair", renamed={"display_name": "flair_title", "name": None}),
    set_tags=Route("POST", "post/assign_flair", renamed={"tags": "flair_id_list"}),
    send_message=Route("POST", "private_message", window="messages"),
    messages=Route("GET", "private_message/list"),
    inbox=(
        Route("GET", "private_message/list", {"unread_only": True}),
        Route("GET", "user/mentions", {"unread_only": True, "sort": "New"}),
    ),
    mark_read={
        "message": _MARK_MESSAGE_READ,
        "mention": Route("POST", "comment/mark_as_read", {"read": True}, {"id": "comment_reply_id"}),
    },
)


def dialect_of(software: Software) -> Dialect:
    """Return the dialect for the software that nodeinfo names. Raises RefusedError if there is none."""
    name = software.name.lower()
    version = tuple(int(number) for number in re.findall(r"[0-9]{1,9}", software.version)[:2])
    if name == "piefed":
        return PIEFED
    if name == "lemmy" and version >= (1, 0):
        return LEMMY_V4
    if name == "lemmy" and version == (0, 19):
        return LEMMY_V3
    raise RefusedError(
        f"the server runs {software.name[:40]} {software.version[:40]}, not PieFed or Lemmy 0.19 or later",
        lasting=True,
    )
