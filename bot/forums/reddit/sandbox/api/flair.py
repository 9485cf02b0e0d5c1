"""A post's flair. Every write replaces it, whoever set it before."""

from bot.forums.reddit.sandbox.api.protocol import (
    Json,
    Params,
    Route,
    done,
    form_error,
    http_error,
    subreddit_of,
)
from bot.forums.reddit.sandbox.state import Flair
from bot.forums.reddit.sandbox.world import World

MAX_TEXT = 64


def templates(world: World, params: Params) -> list[Json]:
    return [
        {"id": key, "text": text, "type": "text", "text_editable": True, "mod_only": False, "css_class": ""}
        for key, text in subreddit_of(world, params["subreddit"]).templates.items()
    ]


def set_text(world: World, params: Params) -> Json:
    return select(world, params | {"flair_template_id": ""})


def select(world: World, params: Params) -> Json:
    subreddit = subreddit_of(world, params["subreddit"], "flair")
    post = world.find(params.get("link", ""))
    if post is None or post.item.kind != "post" or post.item.community != subreddit.name:
        raise form_error("BAD_FLAIR_TARGET", "not a valid flair target", "name")
    template, text = params.get("flair_template_id", ""), params.get("text", "")
    if template and template not in subreddit.templates:
        raise http_error(403)
    if len(text) > MAX_TEXT:
        text = ""  # Dropped without an error.
    post.flair = text or subreddit.templates.get(template, "")
    post.flair_template = template
    post.flair_css_class = params.get("css_class", "")
    world.flairs.append(Flair(post.name, post.flair, template, world.clock.now()))
    return done()


ROUTES = [
    Route("GET", "/r/{subreddit}/api/link_flair_v2", "flair", templates),
    Route("POST", "/r/{subreddit}/api/selectflair", "flair", select),
    Route("POST", "/r/{subreddit}/api/flair", "modflair", set_text),
]
