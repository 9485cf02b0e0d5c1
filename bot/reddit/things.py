"""Reading Reddit's listings."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
import structlog

from bot.forum import Page, Snapshot, UnavailableError
from pipeline.fields import item_from

log = structlog.get_logger()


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
    return Page(snapshots, after)


def _checked(snapshot: Snapshot) -> Snapshot:
    """Fit for the queue and the ledger: the right types, and no half of an emoji, which UTF-8 cannot hold."""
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
        locked=bool(fields.get("locked") or fields.get("archived")),
        stickied=bool(fields.get("stickied")),
        flair_template=fields.get("link_flair_template_id") or "",
        flair_style=fields.get("link_flair_css_class") or "",
        reported_by=tuple(str(report[1]).lower() for report in reports),
    )
