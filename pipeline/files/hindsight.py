"""A dump shows items as they were long after posting. This takes out what was not known at the time.

Awards, locks, stickies and the like need no rule: an Item has no field for them.
"""

import re
from collections import Counter

from msgspec.structs import replace

from pipeline.errors import UpdraftError
from pipeline.files.entries import Entry
from pipeline.items import Reading, Record

FRESH_S = 3600
NEARLY_ALL = 0.9
ENOUGH_SCORES = 50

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
EDIT_WORD = re.compile(
    "dit(?<=[Ee]dit)(?<![a-z]edit)(?![a-df-z])"
)  # A far quicker search, to spare most texts.
BARE = re.compile("&(?!amp;|lt;|gt;)")

# Flags for what is suspected of an entry. They apply only if the rest of its file confirms them.
ESCAPED = 1  # Its text has HTML entities in place of &, < and >.
UNSETTLED = 2  # Its score was read just after posting.


def read_at(entry: Entry) -> float:
    """Return when the score was read, or 0 if the file does not say."""
    return (entry.meta and entry.meta.retrieved_2nd_on) or entry.retrieved_utc or entry.retrieved_on or 0.0


def record_from(entry: Entry) -> Record:
    # A missing author gives a later deletion away as surely as a marker does.
    gone = bool(
        entry.author == "[deleted]"
        or entry.removed_by_category
        or entry.removed
        or entry.spam
        or entry.banned_by
        or (entry.meta and entry.meta.was_deleted_later)
    )
    item = entry.item()
    if "[" in item.body and MARKER.match(item.body):
        item, gone = replace(item, body=""), True
    elif (body := _as_posted(item.body, edited=bool(entry.edited))) is not item.body:
        item = replace(item, body=body)
    if item.title and MARKER.match(item.title):
        item, gone = replace(item, title=""), True
    if item.flair and (gone or VERDICT_FLAIR.search(item.flair)):
        item = replace(item, flair="")
    readings: tuple[Reading, ...] = ()
    if entry.readings:
        by_age = sorted(entry.readings, key=lambda reading: reading.age_s)
        readings = tuple(Reading(item.name, r.age_s, r.score, r.num_comments, r.upvote_ratio) for r in by_age)
    if gone:
        return Record(item, None, None, readings)
    # On a comment, num_comments is its post's.
    comments = entry.num_comments if entry.num_comments is not None and item.kind == "post" else None
    return Record(item, None if entry.score_hidden else entry.score, comments, readings)


def _as_posted(text: str, *, edited: bool) -> str:
    if not edited and not (("dit" in text and EDIT_WORD.search(text)) or "EDIT" in text):
        return text
    start = 0
    while note := (ANY_NOTE if edited else EDIT_NOTE).search(text, start):
        if text[start : note.start()].strip():
            return text[start : note.start()].rstrip()
        # A note at the top is followed by the original text.
        end = text.find("\n\n", note.end())
        start = len(text) if end < 0 else end + 2
    return text[start:]


class FileStatistics:
    """Counts over a file's entries, which decide whether the suspected flags apply."""

    def __init__(self) -> None:
        self._escaped_balance = 0  # Texts that look escaped, less those that cannot be.
        self._scores: Counter[tuple[bool, bool]] = (
            Counter()
        )  # By whether it was read fresh, and whether it is 1.

    def add(self, record: Record, read_at: float) -> int:
        """Count a record, and return its suspected flags."""
        item = record.item
        fresh = read_at > 0 and read_at - item.created < FRESH_S
        flags = UNSETTLED if fresh else 0
        if record.score is not None:
            self._scores[fresh, record.score == 1] += 1
        text = f"{item.title} {item.body} {item.url} {item.flair}" if item.title else item.body
        if "<" in text or ">" in text or ("&" in text and BARE.search(text)):
            self._escaped_balance -= 1
        elif "&" in text:
            self._escaped_balance += 1
            flags |= ESCAPED
        return flags

    def confirmed_flags(self) -> int:
        """Return the flags that hold for this file."""
        # Some archives refresh a score but not its timestamp, so the scores must look fresh too.
        unsettled = self._scores[True, True] > 2 * self._scores[True, False]
        return (ESCAPED if self._escaped_balance > 0 else 0) | (UNSETTLED if unsettled else 0)

    def merge(self, other: "FileStatistics") -> None:
        self._scores += other._scores

    def require_settled(self, where: object) -> None:
        ones, scores = self._scores[True, True] + self._scores[False, True], self._scores.total()
        fresh = (
            self._scores[True, True] + self._scores[True, False] if self.confirmed_flags() & UNSETTLED else 0
        )
        if scores >= ENOUGH_SCORES and max(ones, fresh) >= NEARLY_ALL * scores:
            raise UpdraftError(
                f"{where}: {ones / scores:.0%} of the scores are 1, so they were read at ingest, before "
                "people had voted. Nothing can be learned from them. Use a dump whose scores were read "
                "a day or more after posting."
            )


def apply_flags(record: Record, flags: int) -> Record:
    """Return the record unescaped if ESCAPED is set, and without its outcome if UNSETTLED is."""
    if flags & ESCAPED:
        item = record.item
        title, body, url, flair = map(_unescape, (item.title, item.body, item.url, item.flair))
        record = replace(record, item=replace(item, title=title, body=body, url=url, flair=flair))
    return replace(record, score=None, comments=None) if flags & UNSETTLED else record


def _unescape(text: str) -> str:
    # Reddit escapes these three and no others.
    return text and text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
