"""The bot's private messages and mentions."""

from functools import partial

from bot.forums.reddit.sandbox.api.accounts import exists
from bot.forums.reddit.sandbox.api.protocol import (
    Json,
    Params,
    Route,
    done,
    form_error,
    http_error,
    is_true,
    page,
    text_of,
)
from bot.forums.reddit.sandbox.api.shapes import as_html, permalink
from bot.forums.reddit.sandbox.state import Message
from bot.forums.reddit.sandbox.world import BOT, World

MAX_SUBJECT = 100
MAX_TEXT = 10_000
CHAT_SUBJECT = "[direct chat room]"  # Messages are chats now, and lose the subject that they were sent with.
_FOLDERS = {"inbox": "", "unread": "", "messages": "t4_", "mentions": "t1_", "sent": ""}  # Prefix of names.


def folder(world: World, params: Params) -> Json:
    name = params["folder"]
    if name not in _FOLDERS:
        raise http_error(404)
    messages = (
        message
        for message in reversed(world.sent if name == "sent" else world.inbox)
        if message.name.startswith(_FOLDERS[name]) and (message.unread or name != "unread")
        if name != "sent" or world.is_listed(message.name, message.at)
    )
    found = page(messages, params, partial(_shape, world))
    if is_true(params, "mark"):
        mark_read(world, {"id": ",".join(child["data"]["name"] for child in found["data"]["children"])})
    return found


def mark_read(world: World, params: Params) -> Json:
    names = set(params.get("id", "").split(","))
    for message in world.inbox:
        if message.name in names:
            message.unread = False
    return {}


def compose(world: World, params: Params) -> Json:
    subject, text = text_of(params, "subject", MAX_SUBJECT), text_of(params, "text", MAX_TEXT)
    to = params.get("to", "")
    if not exists(world, to) and not (to.startswith("/r/") and to[3:].lower() in world.subreddits):
        raise form_error("USER_DOESNT_EXIST", "that user doesn't exist", "to")
    world.sent.append(Message(f"t4_{world.new_id()}", BOT, to, subject, text, world.clock.now()))
    return done()


def _shape(world: World, message: Message) -> Json:
    comment = world.things.get(message.name)
    data = {
        "id": message.name[3:],
        "name": message.name,
        "author": message.author,
        "dest": message.to,
        "subject": message.subject if comment else CHAT_SUBJECT,
        "body": message.text,
        "body_html": as_html(message.text),
        "created_utc": message.at,
        "new": message.unread,
        "parent_id": message.parent or None,
        "first_message_name": None if comment else message.parent or None,
        "was_comment": comment is not None,
        "type": "username_mention" if comment else "unknown",
        "subreddit": comment.item.community if comment else None,
        # A mention has no link_id: its post is named only here.
        "context": f"{permalink(comment)}?context=3" if comment else "",
        "distinguished": None,
        "replies": "",
    }
    return {"kind": message.name[:2], "data": data}


ROUTES = [
    Route("GET", "/message/{folder}", "privatemessages", folder),
    Route("POST", "/api/read_message", "privatemessages", mark_read),
    Route("POST", "/api/compose", "privatemessages", compose),
]
