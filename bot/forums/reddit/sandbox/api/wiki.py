"""Wiki pages. A new one is readable by anyone until its settings say otherwise."""

from bot.forums.reddit.sandbox.api.accounts import account
from bot.forums.reddit.sandbox.api.protocol import (
    Json,
    Params,
    Route,
    http_error,
    is_true,
    number_of,
    subreddit_of,
)
from bot.forums.reddit.sandbox.api.shapes import as_html
from bot.forums.reddit.sandbox.state import WikiPage
from bot.forums.reddit.sandbox.world import BOT, World

MAX_BYTES = 256 * 1024
MAX_REASON = 256
MODERATORS_ONLY = 2


def read(world: World, params: Params) -> Json:
    page = _page(world, params)
    may_revise = world.permits(params["subreddit"].lower(), "wiki")
    if page.permlevel == MODERATORS_ONLY and not may_revise:
        raise http_error(403, reason="MAY_NOT_VIEW")
    data = {
        "content_md": page.text,
        "content_html": as_html(page.text),
        "may_revise": may_revise,
        "reason": page.reason,
        "revision_id": page.revision,
        "revision_date": int(page.revised_at),
        "revision_by": {"kind": "t2", "data": account(world, BOT)},
    }
    return {"kind": "wikipage", "data": data}


def edit(world: World, params: Params) -> Json:
    wiki = subreddit_of(world, params["subreddit"], "wiki").wiki
    name, text = params.get("page", "index").lower(), params.get("content", "")
    if len(text.encode()) > MAX_BYTES:
        raise http_error(413, reason="CONTENT_LENGTH_ERROR")
    if len(params.get("reason", "")) > MAX_REASON:
        raise http_error(400, reason="TOO_LONG", fields=["reason"], explanation="this is too long")
    if (old := wiki.get(name)) and params.get("previous", old.revision) != old.revision:
        raise http_error(409, reason="EDIT_CONFLICT", newrevision=old.revision, newcontent=old.text)
    page = wiki[name] = WikiPage(text, world.new_uuid(), world.clock.now(), params.get("reason"))
    if old:
        page.listed, page.permlevel = old.listed, old.permlevel
    return {}


def settings(world: World, params: Params) -> Json:
    page = _page(world, params, "wiki")
    return {
        "kind": "wikipagesettings",
        "data": {"permlevel": page.permlevel, "listed": page.listed, "editors": []},
    }


def change_settings(world: World, params: Params) -> Json:
    page = _page(world, params, "wiki")
    page.listed = is_true(params, "listed")
    page.permlevel = number_of(params, "permlevel", 0, MODERATORS_ONLY)
    return settings(world, params)


def _page(world: World, params: Params, permission: str | None = None) -> WikiPage:
    page = subreddit_of(world, params["subreddit"], permission).wiki.get(params["page"].lower().rstrip("/"))
    if page is None:
        raise http_error(404, reason="PAGE_NOT_FOUND")
    return page


ROUTES = [
    Route("POST", "/r/{subreddit}/api/wiki/edit", "wikiedit", edit),
    Route("GET", "/r/{subreddit}/wiki/settings/{page:.+}", "modwiki", settings),
    Route("POST", "/r/{subreddit}/wiki/settings/{page:.+}", "modwiki", change_settings),
    Route("GET", "/r/{subreddit}/wiki/{page:.+}", "wikiread", read),
]
