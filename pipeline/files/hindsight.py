"""A dump shows items as they were long after posting. This takes out what was not known at the time.

Awards, locks and the like need no rule: an Item has no field for them.
"""

import re
from collections import Counter

from msgspec.structs import replace

from pipeline.files.entries import Entry
from pipeline.files.values import BLANKS
from pipeline.items import Item, Kind, Reading, Record

MARKER = re.compile(r"\\?\[ ?(removed|deleted)( by [^\]]*)?\\?\]\s*$", re.IGNORECASE)
VERDICT_FLAIR = re.compile(
    r"\b(removed|deleted|locked|closed|spam|repost|duplicate|off.?topic|low.?effort|misleading|editoriali[sz]ed"
    r"|debunked|(un)?(solved|resolved|answered)|rule ?#?\d+|front.?page|r/all|best of)\b",
    re.IGNORECASE,
)
NOTE = r"""
    (?: ^[ ]{{0,3}} | (?<=[.!?)])[ ]+ ) (?:[*_#^~(\[\\]{{1,6}}[ ]?)?
    (?:(?:ninja|final|late|second|another)[ ])?
    (?: (?:{words}) (?:[ ]to[ ]add)? [ ]?\#?\d{{0,2}} [*_ ]{{0,4}}
        (?: [:;\]] | [-\u2013\u2014]+[ ] | \.\.\. | (?<=[*_])[ ] | $ )
      | (?-i:EDIT)\b )
"""
EDIT_NOTE = re.compile(NOTE.format(words="edit|edited"), re.IGNORECASE | re.MULTILINE | re.VERBOSE)
# "Update:" may have been there from the start, so it only counts in a text known to be edited.
ANY_NOTE = re.compile(NOTE.format(words="edit|edited|update|eta"), EDIT_NOTE.flags)
# A far quicker search than EDIT_NOTE, which spares most texts that one.
EDIT_WORD = re.compile("dit(?<=[Ee]dit)(?<![a-z]edit)(?![a-df-z])")
BARE_AMPERSAND = re.compile("&(?!amp;|lt;|gt;)")
# What scripts write where an account is deleted. PRAW gives None.
NO_NAME = (BLANKS | {"deleted", "[deleted]", "[removed]", "unknown", "[unknown]"}) - {""}

# Flags for what only the rest of a file can show about a record. `apply_flags` acts on them.
ESCAPED = 1  # Its text has HTML entities in place of &, < and >.
READ_EARLY = 2  # Its score was read soon after posting.
MISLEADING = 4  # Its score is part of a top list, or of a stretch that was never read again.
NO_AUTHOR: dict[Kind, int] = {"post": 8, "comment": 16}  # Others of its kind have one, so it was deleted.


def without_hindsight(item: Item, *, edited: bool) -> Item:
    """Return an item that was first seen long after posting, as near as possible to how it was posted.

    Edit notes, markers such as "[removed]" and flair that states a verdict are dropped. `edited` says
    whether the forum marks its text as changed.
    """
    body = item.body
    if "[" in body and MARKER.match(body):
        item = replace(item, body="", flair="")
    elif edited or "EDIT" in body or ("dit" in body and EDIT_WORD.search(body)):
        item = replace(item, body=_without_notes(body, edited=edited))
    if item.title and MARKER.match(item.title):
        item = replace(item, title="", flair="")
    if item.flair and VERDICT_FLAIR.search(item.flair):
        item = replace(item, flair="")
    return item


def record_from(entry: Entry) -> Record:
    """Return an entry's item without hindsight, and its outcome unless it was removed or deleted."""
    shown = entry.item()
    item = without_hindsight(shown, edited=bool(entry.edited))
    if item.author.lower() in NO_NAME:
        item = replace(item, author="")
    # A missing author gives a later deletion away as surely as a marker does.
    gone = (
        entry.author == "[deleted]"
        or entry.removed_by_category
        or entry.removed
        or entry.spam
        or entry.banned_by
        or (entry.meta and entry.meta.was_deleted_later)
        or (item is not shown and (MARKER.match(shown.body) or MARKER.match(shown.title)))
    )
    readings: tuple[Reading, ...] = ()
    if entry.readings:
        by_age = sorted(entry.readings, key=lambda reading: reading.age_s)
        readings = tuple(Reading(item.name, r.age_s, r.score, r.num_comments, r.upvote_ratio) for r in by_age)
    if gone:
        return Record(replace(item, flair=""), None, None, readings)
    # On a comment, num_comments is its post's.
    comments = entry.num_comments if item.kind == "post" else None
    return Record(item, None if entry.score_hidden else entry.score, comments, readings)


def _without_notes(text: str, *, edited: bool) -> str:
    start = 0
    while note := (ANY_NOTE if edited else EDIT_NOTE).search(text, start):
        if text[start : note.start()].strip():
            return text[start : note.start()].rstrip()
        # A note at the top is followed by the original text.
        end = text.find("\n\n", note.end())
        start = len(text) if end < 0 else end + 2
    return text[start:]


class EscapeStatistics:
    """Counts whether a file's texts have HTML entities in place of &, < and >."""

    def __init__(self) -> None:
        self._balance = 0  # Texts that look escaped, less those that cannot be.

    def add(self, item: Item) -> int:
        """Count an item. Return the flag ESCAPED if it may apply, otherwise 0."""
        text = f"{item.title} {item.body} {item.url} {item.flair}" if item.title else item.body
        if "<" in text or ">" in text or ("&" in text and BARE_AMPERSAND.search(text)):
            self._balance -= 1
        elif "&" in text:
            self._balance += 1
            return ESCAPED
        return 0

    def is_escaped(self) -> bool:
        return self._balance > 0


class AuthorStatistics:
    """Counts a file's scored items that have no author. They were deleted, unless the file names nobody."""

    def __init__(self) -> None:
        self._named: set[Kind] = set()
        self._nameless: Counter[Kind] = Counter()

    def add(self, record: Record) -> int:
        """Count a record. Return its kind's flag in NO_AUTHOR if it may apply, otherwise 0."""
        item = record.item
        if item.author:
            self._named.add(item.kind)
        elif record.score is not None:
            self._nameless[item.kind] += 1
            return NO_AUTHOR[item.kind]
        return 0

    def deleted(self) -> dict[Kind, int]:
        """Return how many items of each kind lack the author that others have."""
        return {kind: count for kind, count in self._nameless.items() if kind in self._named}


def apply_flags(record: Record, flags: int) -> Record:
    """Return the record unescaped if ESCAPED is set, and without its outcome if another flag is."""
    if flags & ESCAPED:
        item = record.item
        title, body, url, flair = map(_unescape, (item.title, item.body, item.url, item.flair))
        record = replace(record, item=replace(item, title=title, body=body, url=url, flair=flair))
    if flags & sum(NO_AUTHOR.values()):
        record = replace(record, item=replace(record.item, flair=""))
    return replace(record, score=None, comments=None) if flags & ~ESCAPED else record


def _unescape(text: str) -> str:
    # Reddit escapes these three and no others.
    return text and text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
