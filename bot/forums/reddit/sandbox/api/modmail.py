"""Modmail conversations that the bot starts, each of one message."""

from datetime import UTC, datetime
from itertools import dropwhile, islice

from bot.forums.reddit.sandbox.api.protocol import (
    PAGE_SIZE,
    ApiError,
    Json,
    Params,
    Route,
    number_of,
    subreddit_of,
    text_of,
)
from bot.forums.reddit.sandbox.api.shapes import as_html
from bot.forums.reddit.sandbox.state import Modmail
from bot.forums.reddit.sandbox.world import BOT, World

MAX_SUBJECT = 100
MAX_BODY = 10_000
_AUTHOR = {"name": BOT, "id": 1, "isMod": True, "isAdmin": False, "isOp": True, "isDeleted": False}


def create(world: World, params: Params) -> Json:
    """Not idempotent: the same request twice starts two conversations."""
    if params.get("srName", "").lower() not in world.subreddits:
        raise _bad_request("SUBREDDIT_NOEXIST", "that subreddit doesn't exist", "srName")
    mail = Modmail(
        id=world.new_id(),
        subreddit=subreddit_of(world, params["srName"], "mail").name,
        subject=text_of(params, "subject", MAX_SUBJECT, _bad_request),
        text=text_of(params, "body", MAX_BODY, _bad_request),
        to=params.get("to", ""),
        at=world.clock.now(),
    )
    world.modmail.append(mail)
    return _whole(world, mail)


def conversations(world: World, params: Params) -> Json:
    """Discussions among moderators are listed under `state=mod` alone, and not under `all`."""
    asked = [subreddit_of(world, name, "mail").name for name in params.get("entity", "").split(",") if name]
    names = asked or [name for name in world.subreddits if world.permits(name, "mail")]
    internal = params.get("state") == "mod"
    mails = (
        mail
        for mail in reversed(world.modmail)
        if mail.subreddit in names and internal != bool(mail.to)
        if world.is_listed(mail.id, mail.at)
    )
    after = params.get("after")
    rest = islice(dropwhile(lambda mail: mail.id != after, mails), 1, None) if after else mails
    found = list(islice(rest, number_of(params, "limit", 25, PAGE_SIZE)))
    return {
        "conversationIds": [mail.id for mail in found],
        "conversations": {mail.id: _conversation(world, mail) for mail in found},
        "messages": {mail.id: _message(mail) for mail in found},
        "viewerId": world.accounts[BOT],
    }


def _bad_request(reason: str, explanation: str, field: str) -> ApiError:
    body = {"message": "Bad Request", "reason": reason, "explanation": explanation, "fields": [field]}
    return ApiError(400, body)


def _whole(world: World, mail: Modmail) -> Json:
    return {
        "conversation": _conversation(world, mail),
        "messages": {mail.id: _message(mail)},
        "modActions": {},
    }


def _conversation(world: World, mail: Modmail) -> Json:
    return {
        "id": mail.id,
        "subject": mail.subject,
        "owner": {
            "displayName": mail.subreddit,
            "id": world.subreddits[mail.subreddit].id,
            "type": "subreddit",
        },
        "authors": [_AUTHOR],
        "participant": _AUTHOR | {"name": mail.to, "isMod": False, "isOp": False} if mail.to else {},
        "isInternal": not mail.to,
        "lastUpdated": _date(mail),
        "numMessages": 1,
        "objIds": [{"id": mail.id, "key": "messages"}],
        "legacyFirstMessageId": mail.id,
        "state": 1,
    }


def _message(mail: Modmail) -> Json:
    return {
        "id": mail.id,
        "author": _AUTHOR,
        "body": as_html(mail.text),
        "bodyMarkdown": mail.text,
        "isInternal": not mail.to,
        "date": _date(mail),
    }


def _date(mail: Modmail) -> str:
    return datetime.fromtimestamp(mail.at, UTC).isoformat(timespec="microseconds")


ROUTES = [
    Route("POST", "/api/mod/conversations", "modmail", create, status=201),
    Route("GET", "/api/mod/conversations", "modmail", conversations),
]
