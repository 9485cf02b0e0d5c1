"""Accounts: who the bot is, who moderates, and the bot's own history."""

from functools import partial

from bot.forums.reddit.sandbox.api.protocol import Json, Params, Route, http_error, page, subreddit_of
from bot.forums.reddit.sandbox.api.shapes import flat_shape
from bot.forums.reddit.sandbox.world import BOT, World


def me(world: World, _: Params) -> Json:
    return account(world, BOT)


def moderators(world: World, params: Params) -> Json:
    children = [
        {"name": name, "id": world.accounts[name], "mod_permissions": permissions, "date": 0.0}
        for name, permissions in subreddit_of(world, params["subreddit"]).moderators.items()
        if params.get("user", name).lower() == name.lower()
    ]
    return {"kind": "UserList", "data": {"children": children}}


def own_comments(world: World, params: Params) -> Json:
    _must_be_own(params)
    kept = (reply for reply in reversed(world.replies) if reply.removed_by != "deleted")
    listed = (reply for reply in kept if world.is_listed(reply.name, reply.item.created))
    return page((reply for reply in listed if world.find(reply.name)), params, partial(flat_shape, world))


def own_votes(up: bool, world: World, params: Params) -> Json:
    _must_be_own(params)
    posts = (world.find(name) for name, vote in reversed(world.votes.items()) if vote == up)
    return page((post for post in posts if post), params, partial(flat_shape, world))


def account(world: World, name: str) -> Json:
    return {"name": name, "id": world.accounts[name][3:], "link_karma": 1, "comment_karma": 1}


def exists(world: World, name: str) -> bool:
    return name in world.accounts and name not in world.deleted_accounts


def _must_be_own(params: Params) -> None:
    if params["user"].lower() != BOT:
        raise http_error(403)


ROUTES = [
    Route("GET", "/api/v1/me", "identity", me),
    Route("GET", "/r/{subreddit}/about/moderators", "read", moderators),
    Route("GET", "/user/{user}/comments", "history", own_comments),
    Route("GET", "/user/{user}/upvoted", "history", partial(own_votes, True)),
    Route("GET", "/user/{user}/downvoted", "history", partial(own_votes, False)),
]
