"""Reading Reddit's listings."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
import structlog

from bot.forums.base import Page, Snapshot, UnavailableError
from pipeline.files.reddit import item_from

log = structlog.get_logger()

T = TypeVar("T")

PAGE_SIZE = 100  # The most items that one request lists or looks up.
_FALLBACK_ITEMS = 10  # A cursor names an item, and gives an empty page once that item is deleted.


def extract(answer: Any, shape: type[T], *path: str) -> T:
    """Return the value at a path of keys, as `shape`. Raise UnavailableError if it does not fit."""
    try:
        for key in path:
            answer = answer[key]
        return msgspec.convert(answer, shape)
    except (KeyError, TypeError, msgspec.ValidationError):
        raise UnavailableError("an answer of an unexpected shape") from None


def page_from(listing: Any) -> Page:
    try:
        things, after = list(listing["data"]["children"]), listing["data"]["after"]
    except (KeyError, TypeError):
        raise UnavailableError("an answer that is not a listing") from None
    snapshots = []
    for thing in things:
        try:
            if thing["kind"] in {"t1", "t3"}:
                snapshots.append(_checked(_snapshot(thing["data"])))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            log.warning("item.unreadable", error=repr(error))  # One odd item must not block its page.
    fallback = snapshots[-_FALLBACK_ITEMS:][0].item.name if snapshots else None
    return Page(snapshots, after, fallback)


def _checked(snapshot: Snapshot) -> Snapshot:
    """Validate the types, and replace any lone surrogate, which UTF-8 cannot hold."""
    text = json.dumps(msgspec.to_builtins(snapshot), ensure_ascii=False)
    return msgspec.json.decode(text.encode(errors="replace"), type=Snapshot)


def _snapshot(fields: Mapping[str, Any]) -> Snapshot:
    item = item_from(fields)
    # Others see a marker in place of the text. Moderators see the text, and these flags.
    removed = any(fields.get(flag) for flag in ("removed_by_category", "removed", "spam", "banned_by"))
    reports = [*(fields.get("mod_reports") or ()), *(fields.get("mod_reports_dismissed") or ())]
    return Snapshot(
        item=item,
        score=None if fields.get("score_hidden") else fields.get("score"),  # A hidden score reads as 1.
        comments=fields.get("num_comments") if item.kind == "post" else None,
        ratio=fields.get("upvote_ratio"),
        gone=removed or item.body in {"[deleted]", "[removed]"},
        edited=bool(fields.get("edited")),
        reports=fields.get("num_reports"),
        locked=bool(fields.get("locked") or fields.get("archived")),
        stickied=bool(fields.get("stickied")),
        flair_template=fields.get("link_flair_template_id") or "",
        flair_style=fields.get("link_flair_css_class") or "",
        reported_by=tuple(str(report[1]).lower() for report in reports),
    )
