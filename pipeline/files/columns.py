"""The rules for which column holds which field of an item."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pipeline.errors import UpdraftError
from pipeline.files import values
from pipeline.items import Kind


class Field(NamedTuple):
    parse: Callable[[Any], object]  # Raises ValueError for a bad value, or returns None to ignore it.
    aliases: str = ""  # Other names for its column, the likeliest first.
    only: Kind | None = None  # The one kind of item that has this field.
    shared: bool = False  # A comment may take it from a column of its post.


# Fields have Reddit's names. Case and punctuation never matter, and any name may take the prefixes below.
FIELDS = {
    "id": Field(values.identifier, "parsed_id item_id structure"),
    "name": Field(values.fullname, "fullname"),
    "kind": Field(values.kind, "type data_type item_type content_type record_type entry_type row_type"),
    "subreddit": Field(
        values.community,
        "subreddit_name subreddit_display_name subreddit_name_prefixed community community_name sub "
        "source_subreddit",
        shared=True,
    ),
    "permalink": Field(values.permalink, "full_link full_permalink link url href", shared=True),
    "created_utc": Field(
        values.any_moment,
        "created created_at created_at_utc created_time created_timestamp created_datetime "
        "created_date created_utc_date "
        "created_on created_iso created_unix creation_time creation_date date_created time_created "
        "timestamp timestamp_utc unix_timestamp utc published published_at publish_time publish_date "
        "posted posted_at posted_on posted_time posted_date date_posted time_posted submitted "
        "datetime datetime_utc date_utc time_utc date time",
    ),
    "author": Field(values.user, "author_name author_username username user_name user speaker creator_name"),
    "title": Field(values.text, "headline post_name", only="post"),
    "selftext": Field(values.text, "body text content description body_text text_content post", only="post"),
    "body": Field(
        values.text, "comment text content body_text text_content message selftext", only="comment"
    ),
    "url": Field(values.word, "link external_url", only="post"),
    "domain": Field(values.word, only="post"),
    "link_flair_text": Field(values.text, "flair flair_text link_flair", only="post"),
    "link_id": Field(
        values.identifier,
        "post_id submission_id thread_id conversation_id parent_post_id submission root",
        only="comment",
    ),
    "parent_id": Field(values.identifier, "parent parent_comment_id reply_to in_reply_to", only="comment"),
    "score": Field(values.whole_number, "points net_votes votes upvotes ups upvote_count num_upvotes likes"),
    "downvotes": Field(values.whole_number, "downs downvote_count num_downvotes"),
    "num_comments": Field(
        values.whole_number,
        "comms_num comment_count comments_count number_of_comments total_comments n_comments comments",
        only="post",
    ),
    "readings": Field(values.nested),
    "retrieved_on": Field(
        values.possible_moments, "retrieved_at scraped_at scraped_utc collected_at fetched_at crawled_at"
    ),
    "retrieved_utc": Field(values.possible_moments),
    "updated_utc": Field(values.possible_moments),
    "meta": Field(values.nested),
    "edited": Field(values.flag_or_time),
    "score_hidden": Field(values.flag),
    "removed": Field(values.flag),
    "removed_by_category": Field(values.word),
    "spam": Field(values.flag),
    "banned_by": Field(values.flag_or_name),
    "over_18": Field(values.flag, "nsfw is_nsfw"),
    "stickied": Field(values.flag, "is_stickied"),
    "distinguished": Field(values.word),
    "author_flair_text": Field(values.word),
}
READ_TIMES = [name for name, field in FIELDS.items() if field.parse is values.possible_moments]
# Prefixes and suffixes that say whose field a column holds, as in post_score and score_comment.
OWNERS: dict[Kind, str] = {
    "post": "post|submission|thread|link|original_post|parent_post",
    "comment": "comment|comm|reply",
}
# Objects that only group fields, as in meta.score.
GROUPS = "metadata|meta|data|details|info|counts|stats|metrics|reddit"
# Columns that may hold a list of the comments on an item.
REPLIES = re.compile(r"(\w+_)?(comments|replies|children)(_(data|list|tree))?")


class Match(NamedTuple):
    """One way to read a column's name."""

    field: str
    owner: Kind | None  # None where the name does not say whose field it is.
    rank: int  # 0 for the field's own name, otherwise the place of the alias.


def _letters(name: str) -> str:
    return name.replace("_", "")


_NAMES = {
    name: [_letters(alias) for alias in (name, *field.aliases.split())] for name, field in FIELDS.items()
}


@lru_cache(maxsize=4096)
def matches(column: str) -> tuple[Match, ...]:
    """Return the fields that a column may hold, judging by its name as `values.column_name` spells it."""
    name = re.sub(f"^({GROUPS})_", "", column)
    owner: Kind | None = None
    spellings = {_letters(column), _letters(name)}
    for kind, words in OWNERS.items():
        found = re.fullmatch(f"(?:{words})_(?:(?:{GROUPS})_)?(.+)|(.+)_(?:{words})", name)
        if found:
            owner = kind
            spellings.add(_letters(found[1] or found[2]))
            break
    if name == "comment":
        owner = "comment"
    found_names = ((field, spellings.intersection(names)) for field, names in _NAMES.items())
    return tuple(Match(field, owner, min(map(_NAMES[field].index, hit))) for field, hit in found_names if hit)


@lru_cache(maxsize=4096)
def owner_of(column: str) -> Kind | None:
    """Return whether a column's name says that it is a post's or a comment's."""
    return next((match.owner for match in matches(column)), None)


def is_date_column(column: str) -> bool:
    return any(match.field == "created_utc" for match in matches(column))


def is_read_time_column(column: str) -> bool:
    return any(match.field in READ_TIMES for match in matches(column))


def candidates(columns: Iterable[str], kind: Kind) -> dict[str, list[tuple[str, Match]]]:
    """Return, for each field of this kind of item, the columns that may hold it, the likeliest first."""
    found: dict[str, list[tuple[str, Match]]] = {}
    for column in columns:
        for match in matches(column):
            if _applies(column, match, kind):
                found.setdefault(match.field, []).append((column, match))
    for options in found.values():
        # Beside comment_score, a plain score is the post's.
        options.sort(key=lambda option: (option[1].owner != "comment", option[1].rank, len(option[0])))
    return found


def _applies(column: str, match: Match, kind: Kind) -> bool:
    field = FIELDS[match.field]
    if field.only not in (None, kind):
        return False
    if column in FIELDS and kind == "post":  # A link_id is never a post's own id.
        return match.field == column or match.owner is None
    if match.field == "kind":  # A post_type is "link" or "image".
        return match.owner is None
    named_in_full = _letters(column) in _NAMES[match.field]  # Such as link_id and comment_count.
    return match.owner in (None, kind) or named_in_full or (field.shared and kind == "comment")


def parse_assignments(assignments: Sequence[str]) -> Mapping[str, str]:
    """Return the column of each field from texts like "score=Net Votes". Raise UpdraftError for a bad one."""
    chosen: dict[str, str] = {}
    for assignment in assignments:
        written, _, header = assignment.partition("=")
        name = values.column_name(written)
        named = [name] if name in FIELDS else [match.field for match in matches(name)]
        if not named or not values.column_name(header):
            raise UpdraftError(
                f"--column {assignment!r} should be FIELD=HEADER, where FIELD is one of: {', '.join(FIELDS)}."
            )
        chosen |= dict.fromkeys(named, values.column_name(header))
    if "body" in chosen:  # People call a post's text its body too.
        chosen.setdefault("selftext", chosen["body"])
    return chosen
