"""Entries: items as a file shows them, under Reddit's field names, with their outcomes and typed values."""

import hashlib
import re
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from pipeline.files.layout import Layout
from pipeline.files.reddit import Fields, base36
from pipeline.files.rows import ItemRow
from pipeline.files.values import EARLIEST, LATEST, Permalink, is_comment_label, plain_text
from pipeline.items import Kind
from pipeline.names import community_name

Count = Annotated[int, Meta(gt=-(2**31), lt=2**31)]
Seconds = Annotated[float, Meta(ge=0, lt=LATEST)]
BASE_10_ID = re.compile(r"\d{9,18}")  # Reddit's ids have at most 8 characters in base 36.


class EarlyReading(Struct, gc=False):
    age_s: Seconds
    score: Count | None = None
    num_comments: Count | None = None
    upvote_ratio: Annotated[float, Meta(ge=0, le=1)] | None = None


class ArchiveMeta(Struct, gc=False):
    """Arctic Shift reads each item when it is new, and again a day or two later for its score."""

    retrieved_2nd_on: Seconds | None = None
    was_deleted_later: bool | None = None


class Entry(Fields, gc=False):
    score: Count | None = None
    num_comments: Count | None = None
    readings: list[EarlyReading] | None = None
    score_hidden: bool | None = None
    edited: bool | float | None = None
    removed: bool | None = None
    spam: bool | None = None
    removed_by_category: str | None = None
    banned_by: str | bool | None = None
    retrieved_on: Seconds | None = None
    retrieved_utc: Seconds | None = None
    updated_utc: Seconds | None = None
    meta: ArchiveMeta | None = field(default=None, name="_meta")
    # Nested comments do not fit these types, so a line that has any is not decoded as one entry.
    replies: str | None = None
    comments: int | None = None

    def read_at(self) -> float:
        """Return when the score was read, or 0 if the file does not say."""
        again = self.meta.retrieved_2nd_on if self.meta else self.updated_utc
        return again or self.retrieved_utc or self.retrieved_on or 0.0


class MissingFieldsError(ValueError):
    def __init__(self, fields: list[str]) -> None:
        super().__init__(f"no {' or '.join(fields)}")
        self.fields = fields


_decode = msgspec.json.Decoder(Entry, strict=False).decode


def entry_from_line(line: bytes) -> Entry | None:
    """Return the entry on a line that is exactly as Reddit writes it, or None. This is the fast path."""
    try:
        entry = _decode(line)
        entry.subreddit = community_name(entry.subreddit)
    except (ValueError, RecursionError):
        return None
    if entry.link_id:
        is_complete = entry.body is not None and _are_full_names(entry.link_id, entry.parent_id)
    else:
        is_complete = bool(entry.title) and not is_comment_label(entry.title) and not entry.parent_id
    is_usual = entry.score is not None and EARLIEST <= entry.created_utc < LATEST and not entry.replies
    return entry if is_complete and is_usual and entry.id.isalnum() else None


def entry_from_row(row: ItemRow, kind: Kind, layout: Layout, defaults: Mapping[str, object]) -> Entry:
    """Return a row's entry, with `defaults` for the fields that nothing in the file gives.

    Raises MissingFieldsError, or ValueError for a bad value.
    """
    fields = row.fields = layout.read(row, kind)
    fields.pop("kind", None)
    _choose_id(fields, kind)
    _fill_from_permalink(fields, kind)
    if row.parent and kind == "comment":
        _fill_from_parent(fields, row.parent.fields)
    if kind == "comment":
        _place_in_thread(fields, row, layout)
    if not fields["id"]:
        fields["id"] = _made_up_id(fields)
    for name, value in defaults.items():
        fields[name] = fields.get(name) or value

    has_text = "body" in fields or "title" in fields or "selftext" in fields
    if not (has_text and fields.get("subreddit") and fields.get("created_utc")):
        missing = [name for name in ("subreddit", "created_utc") if not fields.get(name)]
        raise MissingFieldsError(missing if has_text else [*missing, "title or body"])
    fields["subreddit"] = community_name(fields["subreddit"])
    fields["_meta"] = fields.pop("meta", None)
    return msgspec.convert(fields, Entry, strict=False)


def _choose_id(fields: dict[str, Any], kind: Kind) -> None:
    """Set the id, without a prefix, from the name or else the id. Empty if there is neither."""
    other = fields.get("id") or ""
    own = fields.pop("name", None) or other
    if kind == "comment" and own.startswith("t3_"):  # That is its post.
        fields.setdefault("link_id", own)
        own = "" if _bare(other) == _bare(own) else other
    fields["id"] = _bare(own)


def _fill_from_permalink(fields: dict[str, Any], kind: Kind) -> None:
    link: Permalink | None = fields.pop("permalink", None)
    if not link:
        return
    if kind == "comment":
        fields["id"] = fields["id"] or link.comment
        fields.setdefault("link_id", link.post)
    elif fields["id"] in ("", link.post) or fields["id"].isdigit():  # Digits alone are a row number.
        fields["id"] = link.post
    else:
        return  # The post links to another thread.
    fields["subreddit"] = fields.get("subreddit") or link.community


def _fill_from_parent(fields: dict[str, Any], parent: Mapping[str, Any]) -> None:
    fields["subreddit"] = fields.get("subreddit") or parent.get("subreddit")
    if not parent.get("id"):
        return
    if "body" in parent:
        fields["link_id"] = fields.get("link_id") or parent.get("link_id")
        fields["parent_id"] = "t1_" + parent["id"]
    else:
        fields["link_id"] = "t3_" + parent["id"]
        fields.setdefault("parent_id", fields["link_id"])


def _place_in_thread(fields: dict[str, Any], row: ItemRow, layout: Layout) -> None:
    """Give a comment the full names of its post and parent, and an id that no other thread has."""
    own, parent = fields["id"], fields.get("parent_id") or ""
    if not layout.ids_repeat and _are_full_names(fields.get("link_id"), parent):
        return
    post = _in_base_36(_bare(fields.get("link_id") or ""), own)
    if not post and parent.startswith("t3_"):
        post = _bare(parent)
    if not post and (title := layout.thread_title(row)):
        post = _made_up_id({"title": title})

    parent = _in_base_36(parent, own)
    if layout.ids_are_places and not parent:
        parent = own.rpartition("_")[0]
    knows_parents = layout.ids_are_places or "parent_id" in layout.columns(row, "comment")
    # A database numbers posts and comments apart, so post 1 may have a comment 1.
    is_post_id = parent == post and not (layout.parents_are_comments and own.isdigit() and post.isdigit())
    if parent.startswith("t3_") or parent == "0" or is_post_id or (knows_parents and not parent):
        parent = post and "t3_" + post
    elif parent:
        is_nested_reply = row.parent and "body" in row.parent.fields  # Its parent's id is already unique.
        prefix = f"{post}-" if layout.ids_repeat and not is_nested_reply else ""
        parent = f"t1_{prefix}{_bare(parent)}"
    if layout.ids_repeat and own:
        fields["id"] = f"{post}-{own}"
    fields["link_id"], fields["parent_id"] = post and "t3_" + post, parent


def _are_full_names(post: str | None, parent: str | None) -> bool:
    """Return whether a comment's post and parent are named as Reddit names them."""
    return bool(post and parent and post.startswith("t3_") and (parent == post or parent.startswith("t1_")))


def _bare(name: str) -> str:
    """Return an id without Reddit's prefix for its kind."""
    return name[3:] if name.startswith(("t1_", "t3_")) else name


def _in_base_36(reference: str, own_id: str) -> str:
    """Return an id that some archives give in base 10, where the item's own id is not."""
    is_base_10 = 0 < len(own_id) < len(reference) - 1 and BASE_10_ID.fullmatch(reference)
    return base36(int(reference)) if is_base_10 else reference


def _made_up_id(fields: Mapping[str, Any]) -> str:
    """Return an id that is the same for every copy of a row, and that no forum would give."""
    names = ["subreddit", "link_id", "created_utc", "author", "title", "selftext", "body"]
    if "created_utc" not in fields:
        names.append("score")  # All that tells two undated "Thanks!" apart.
    content = repr([plain_text(fields.get(name) or "") for name in names])
    return "row-" + hashlib.blake2b(content.encode(), digest_size=8).hexdigest()
