"""A post with its tree of comments. What `limit` and `depth` cut off is left out, with no "more" stub."""

from collections import defaultdict, deque

from bot.forums.reddit.sandbox.api.protocol import (
    Json,
    Params,
    Route,
    http_error,
    listing,
    number_of,
    subreddit_of,
)
from bot.forums.reddit.sandbox.api.shapes import shape
from bot.forums.reddit.sandbox.state import Thing
from bot.forums.reddit.sandbox.world import World


def thread(world: World, params: Params) -> list[Json]:
    name = f"t3_{params['post']}"
    if name in world.things:
        subreddit_of(world, world.things[name].item.community)
    if (post := world.find(name)) is None:
        raise http_error(404)
    return [listing([shape(world, post)]), _tree(world, post, params)]


def _tree(world: World, post: Thing, params: Params) -> Json:
    now = world.clock.now()

    def rank(comment: Thing) -> tuple[bool, float]:
        by_time = {"new": -comment.item.created, "old": comment.item.created}.get(params.get("sort", ""))
        return not comment.stickied, -(comment.reading(now).score or 0) if by_time is None else by_time

    answers = defaultdict(list)
    for comment in sorted(world.thread(post.name), key=rank):
        if world.is_listed(comment.name, comment.item.created):
            answers[comment.item.parent].append(comment)
    room, max_depth = number_of(params, "limit", 200, 2048), number_of(params, "depth", 10, 10)
    root: Json = {"replies": listing([])}
    waiting = deque((comment, root, 0) for comment in answers[post.name])
    while waiting and room:
        comment, parent, depth = waiting.popleft()
        if depth == max_depth or (comment.removed_by == "deleted" and not answers[comment.name]):
            continue
        room -= 1
        shaped = shape(world, comment)
        shaped["data"]["depth"] = depth
        parent["replies"] = parent["replies"] or listing([])
        parent["replies"]["data"]["children"].append(shaped)
        waiting.extend((answer, shaped["data"], depth + 1) for answer in answers[comment.name])
    return listing(root["replies"]["data"]["children"])


ROUTES = [
    Route("GET", "/comments/{post}", "read", thread),
    Route("GET", "/r/{subreddit}/comments/{post}", "read", thread),
]
