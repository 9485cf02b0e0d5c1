"""The bot's comments: writing, editing and distinguishing them."""

from bot.forums.reddit.sandbox.api.protocol import (
    Json,
    Params,
    Route,
    done,
    form_error,
    http_error,
    is_true,
    subreddit_of,
    target_of,
    text_of,
)
from bot.forums.reddit.sandbox.api.shapes import shape
from bot.forums.reddit.sandbox.state import Thing
from bot.forums.reddit.sandbox.world import BOT, World

MAX_TEXT = 10_000


def reply(world: World, params: Params) -> Json:
    """Not idempotent: the same request twice makes two comments."""
    text = text_of(params, "text", MAX_TEXT)
    parent = target_of(world, params, "thing_id")
    post = world.things.get(parent.item.post, parent)
    if parent.item.kind == "comment" and parent.removed_by == "deleted":
        raise form_error("DELETED_COMMENT", "that comment has been deleted", "parent")
    if post.archived:
        raise form_error("TOO_OLD", "that's a piece of history now; it's too late to reply to it", "parent")
    if (post.locked or parent.locked) and not world.permits(parent.item.community, "posts"):
        raise form_error("THREAD_LOCKED", "Comments are locked.", "parent")
    if parent.item.author in world.blockers:
        raise form_error("SOMETHING_IS_BROKEN", "Something is broken, please try again later.", "parent")
    comment = world.comment(parent, BOT, text)
    world.replies.append(comment)
    return done(shape(world, comment))


def edit(world: World, params: Params) -> Json:
    comment = _own(world, params, "thing_id")
    if comment.removed_by == "deleted":
        raise form_error("DELETED_COMMENT", "that comment has been deleted", "thing_id")
    comment.edit(text_of(params, "text", MAX_TEXT), world.clock.now())
    return done(shape(world, comment))


def distinguish(world: World, params: Params) -> Json:
    comment = _own(world, params, "id")
    subreddit_of(world, comment.item.community, "posts")
    comment.distinguished = params.get("how") == "yes"
    if comment.distinguished and is_true(params, "sticky") and comment.item.parent == comment.item.post:
        world.sticky(comment)
    else:
        comment.stickied = False
    return done(shape(world, comment))


def _own(world: World, params: Params, field: str) -> Thing:
    thing = target_of(world, params, field)
    if thing.item.author != BOT:
        raise http_error(403)
    return thing


ROUTES = [
    Route("POST", "/api/comment", "submit", reply),
    Route("POST", "/api/editusertext", "edit", edit),
    Route("POST", "/api/distinguish", "modposts", distinguish),
]
