"""Posts and comments as Reddit's JSON shows them to the bot's account."""

from html import escape

from bot.forums.reddit.sandbox.api.protocol import Json
from bot.forums.reddit.sandbox.state import Thing
from bot.forums.reddit.sandbox.world import BOT, World
from pipeline.generated import fields_of

SITE = "https://www.reddit.com"


def shape(world: World, thing: Thing) -> Json:
    item, subreddit = thing.item, world.subreddits[thing.item.community]
    moderating = world.moderates(item.community)
    data = fields_of(item) | {
        "created": item.created,
        "subreddit_id": subreddit.id,
        "subreddit_name_prefixed": f"r/{subreddit.name}",
        "permalink": permalink(thing),
        "author_flair_text": None,
        "downs": 0,
        "likes": world.votes.get(item.name),
        "edited": thing.edited_at or False,
        "distinguished": "moderator" if thing.distinguished or item.mark == "moderator" else None,
        "stickied": thing.stickied or item.mark == "pinned",
        "locked": thing.locked,
        "archived": thing.archived,
        "mod_reports": [[thing.report, BOT]] if moderating and thing.report else [],
        "user_reports": [],
        "num_reports": bool(thing.report) + thing.member_reports if moderating else None,
        "banned_by": None,
    }
    if not item.author or thing.removed_by == "deleted" or item.author in world.deleted_accounts:
        data["author"] = "[deleted]"
    else:
        data["author_fullname"] = world.accounts[item.author]
    text = item.body
    removed = thing.removed_by not in ("", "deleted")
    if thing.removed_by == "deleted":
        text = "[deleted]"
    elif removed and not moderating:
        text = "[removed]"
    if moderating:
        data |= {"removed": removed, "banned_by": removed or None, "approved": False, "spam": False}
    data |= _comment(world, thing, text) if item.kind == "comment" else _post(world, thing, text)
    data["ups"] = data["score"]
    return {"kind": item.name[:2], "data": data}


def flat_shape(world: World, thing: Thing) -> Json:
    """In flat listings alone, a comment also describes its post."""
    shaped = shape(world, thing)
    if thing.item.kind == "comment":
        post = world.things.get(thing.item.post)
        address = f"{SITE}{_thread_path(thing)}"
        named = post and post.removed_by != "deleted" and post.item.author not in world.deleted_accounts
        shaped["data"] |= {
            "link_title": post.item.title if post else "",
            "link_author": (post and named and post.item.author) or "[deleted]",
            "link_url": (post and post.item.url) or address,
            "link_permalink": address,
            "num_comments": post.reading(world.clock.now()).comments if post else 1,
            "over_18": False,
        }
    return shaped


def permalink(thing: Thing) -> str:
    return _thread_path(thing) + (f"{thing.name[3:]}/" if thing.item.kind == "comment" else "")


def as_html(text: str) -> str:
    return f'<div class="md"><p>{escape(text)}</p></div>'


def _thread_path(thing: Thing) -> str:
    return f"/r/{thing.item.community}/comments/{(thing.item.post or thing.name)[3:]}/_/"


def _post(world: World, thing: Thing, text: str) -> Json:
    reading = thing.reading(world.clock.now())
    data = {
        "selftext": text,
        "selftext_html": as_html(text) if text else None,
        "url": thing.item.url or SITE + permalink(thing),
        "score": max(0, world.fuzzed(reading.score or 0)),
        "hide_score": thing.score_hidden,  # On a post, this does not mask the score.
        "upvote_ratio": 1.0 if reading.ratio is None else reading.ratio,
        "num_comments": len(world.thread(thing.name)) if thing.record.comments is None else reading.comments,
        "num_crossposts": 0,
        "subreddit_subscribers": len(world.accounts),
        "link_flair_text": thing.flair or None,
        "link_flair_css_class": thing.flair_css_class or None,
        "removed_by_category": thing.removed_by or None,
        "thumbnail": "default",
        "media": None,
        "is_video": False,
        "over_18": thing.item.mark == "nsfw",
        "spoiler": False,
    }
    if thing.flair_template:
        data["link_flair_template_id"] = thing.flair_template
    return data


def _comment(world: World, thing: Thing, text: str) -> Json:
    item, reading = thing.item, thing.reading(world.clock.now())
    post = world.things.get(item.post)
    hidden = thing.score_hidden or thing.stickied or thing.record.score is None
    return {
        "body": text,
        "body_html": as_html(text),
        "score": 1 if hidden and not world.moderates(item.community) else world.fuzzed(reading.score or 0),
        "score_hidden": hidden,
        "is_submitter": bool(post and item.author and post.item.author == item.author),
        "controversiality": 0,
        "collapsed": False,
        "replies": "",
    }
