"""New posts, new comments, the front page, and finding items by name or share link."""

from functools import partial

from bot.forums.reddit.sandbox.api.protocol import (
    PAGE_SIZE,
    Json,
    Params,
    Route,
    http_error,
    listing,
    page,
    subreddit_of,
)
from bot.forums.reddit.sandbox.api.shapes import SITE, flat_shape, permalink, shape
from bot.forums.reddit.sandbox.state import Thing
from bot.forums.reddit.sandbox.world import World
from pipeline.clock import DAY
from pipeline.items import Kind


def newest(kind: Kind, world: World, params: Params) -> Json:
    things = world.newest(_communities(world, params["subreddit"]), kind)
    return page((thing for thing in things if _listed(world, thing)), params, partial(flat_shape, world))


def front_page(world: World, params: Params) -> Json:
    return page(world.front_page, params, partial(flat_shape, world))


def follow_share_link(world: World, params: Params) -> Json:
    if thing := world.share_links.get(params["code"]):
        raise http_error(301, {"location": f"{SITE}{permalink(thing)}?share_id=1"})
    raise http_error(404)


def info(world: World, params: Params) -> Json:
    names = params.get("id", "").split(",")
    things = map(world.find, dict.fromkeys(names)) if len(names) <= PAGE_SIZE else ()
    return listing([shape(world, thing) for thing in things if thing and thing.available])


def _communities(world: World, names: str) -> list[str]:
    if "+" not in names:
        return [subreddit_of(world, names).name]
    # A merged listing drops what it cannot show, and does not say so.
    known = (world.subreddits.get(name) for name in dict.fromkeys(names.lower().split("+")))
    if readable := [subreddit.name for subreddit in known if subreddit and subreddit.access == "public"]:
        return readable
    raise http_error(404)


def _listed(world: World, thing: Thing) -> bool:
    item = thing.item
    if not world.is_listed(item.name, item.created):
        return False
    if thing.removed_by:
        return item.kind == "comment" and thing.removed_by != "deleted" and world.moderates(item.community)
    return thing.available or world.clock.now() < item.created + DAY


ROUTES = [
    Route("GET", "/r/{subreddit}/new", "read", partial(newest, "post")),
    Route("GET", "/r/{subreddit}/comments", "read", partial(newest, "comment")),
    Route("GET", "/r/all/hot", "read", front_page),
    Route("GET", "/r/popular/hot", "read", front_page),
    Route("GET", "/r/{subreddit}/s/{code}", "read", follow_share_link),
    Route("GET", "/api/info", "read", info),
]
