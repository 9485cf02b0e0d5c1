"""JSON and JSON Lines: finding the items in arrays, wrappers and dataframes, and naming their fields."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import Any, BinaryIO, TypeVar, cast

from pipeline.errors import UpdraftError
from pipeline.files.columns import REPLIES, matches
from pipeline.files.sources import MAX_LINE_LENGTH, MB, Row, Source, TextFile
from pipeline.files.values import column_name

T = TypeVar("T")
LAST_COMMA = re.compile(r",\s*[\]}]")
NOT_SPACE = re.compile(r"\S")
# Unlike msgspec, it takes the NaN and the halved emoji that real exports hold.
LENIENT_JSON = json.JSONDecoder(strict=False)
# Where wrappers usually keep their rows. Other keys are searched only for what looks like items.
WRAPPER_KEYS = ("data", "children", "posts", "comments", "items", "results")
FILLED_SHARE = 0.8  # Objects that would fill less of a table are not its columns.
# The keys that `unwrap` and `flatten` add to a row.
WRAPPER_COMMUNITY = "wrapper_subreddit"
INSTANCE_VIEW = "instance_view"


def looks_like_json(head: str) -> bool:
    """Return whether a file's first characters are JSON, even if its first line is cut short."""
    return head.lstrip().startswith(("[", "{")) or head.partition("\n")[2].startswith('{"')


def json_rows(source: Source, file: TextFile, shortcut: Callable[[bytes], T | None]) -> Iterator[Row | T]:
    """Yield each line's rows, or what `shortcut` makes of the line if that is not None."""
    for number, line in enumerate(_documents(file), 1):
        if len(line) == MAX_LINE_LENGTH:
            limit = f"{MAX_LINE_LENGTH // MB} MB"
            raise UpdraftError(
                f"{source.path}, line {number}: over {limit} of JSON. Write one item to a line."
            )
        ready = shortcut(line)
        if ready is not None:
            yield ready
        elif not line.isspace():
            yield from _document_rows(source, line, number)


def unwrap(value: object) -> Iterator[object]:
    """Yield the rows in a JSON value. Whatever is neither an array nor a wrapper is itself a row."""
    if isinstance(value, list):
        for member in value:
            yield from unwrap(member)
    elif not isinstance(value, dict):
        yield value
    elif table := _dataframe_rows(value):
        yield from table
    elif _is_item(value):
        yield value
    elif value.get("kind") != "more":  # Reddit's stand-in for comments that were not fetched.
        yield from _wrapped_rows(value)


def flatten(fields: dict[str, Any]) -> dict[str, object]:
    """Return an object's values by column name. `{"meta": {"score": 1}}` has the column meta_score."""
    if _is_instance_view(fields):
        return {INSTANCE_VIEW: fields}
    row: dict[str, object] = {}
    for key, value in fields.items():
        name = column_name(key)
        if isinstance(value, dict) and key != "_meta" and not REPLIES.fullmatch(name):
            row = {f"{name}_{inner}": cell for inner, cell in flatten(value).items()} | row
        else:
            row[name] = value
    return row


def _documents(file: TextFile) -> Iterator[bytes]:
    """Return each line as UTF-8, or the whole file if it is one document."""
    whole = _is_one_document(file.head)
    if file.stream.encoding != "utf_8_sig":
        read_text = file.stream.read if whole else file.stream.readline
        return map(str.encode, iter(partial(read_text, MAX_LINE_LENGTH), ""))
    # msgspec reads UTF-8 itself, and a stray byte then costs only its line.
    raw = cast(BinaryIO, file.stream.buffer)
    return iter(partial(raw.read if whole else raw.readline, MAX_LINE_LENGTH), b"")


def _is_one_document(head: str) -> bool:
    """Return whether the first line stops in mid-value, and the next lines carry on from it."""
    first, *others = (line.rstrip() for line in head.lstrip().split("\n", 4)[:4])
    following = [line for line in others if line]
    stand_alone = following and all(line.startswith("{") and line.endswith("}") for line in following)
    return first.endswith(("[", "{", ",")) and not stand_alone


def _document_rows(source: Source, document: bytes, line: int) -> Iterator[Row]:
    try:
        parsed = list(_json_values(document.decode("utf_8_sig").rstrip()))
        rows = [flatten(row) if isinstance(row, dict) else None for row in unwrap(parsed)]
    except json.JSONDecodeError as error:
        source.reject(f"line {line + error.lineno - 1}", _syntax_fault(error))
    except UnicodeDecodeError:
        source.reject(f"line {line}", "not UTF-8 text")
    except (ValueError, RecursionError) as error:
        source.reject(f"line {line}", "nested too deeply" if isinstance(error, RecursionError) else error)
    else:
        if parsed and isinstance(parsed[0], dict) and "scrape_settings" in parsed[0]:
            source.day_first = (False,)  # Universal Reddit Scraper always writes the month first.
        for index, row in enumerate(rows, 1):
            place = f"line {line}" if len(rows) == 1 else f"item {index} from line {line}"
            if row is None:
                source.reject(place, "not a JSON object")
            else:
                yield place, row


def _syntax_fault(error: json.JSONDecodeError) -> str:
    """Return what is wrong with some JSON, in words that say what to mend."""
    if LAST_COMMA.match(error.doc, max(0, error.doc.rfind(",", 0, error.pos + 1))):
        return f"not JSON at column {error.colno}: remove the comma after the last value"
    rest = error.doc[error.pos : error.pos + 30].partition("\n")[0]
    found = repr(rest) if rest else "the end"
    return f"not JSON at column {error.colno}, at {found} ({error.msg})"


def _json_values(text: str) -> Iterator[object]:
    """Yield values that follow one another, as jq prints them."""
    end = 0
    while start := NOT_SPACE.search(text, end):
        value, end = LENIENT_JSON.raw_decode(text, start.start())
        yield value


def _wrapped_rows(wrapper: dict[str, Any]) -> Iterator[object]:
    keys = [key for key, value in wrapper.items() if _holds_items(value)]
    if _field_names(tuple(flatten(wrapper))) & {"title", "body"}:
        # It is an item without a score, unless it holds other items than its own comments.
        keys = [key for key in keys if not REPLIES.fullmatch(column_name(key))]
        if not keys and "data" not in wrapper:
            yield wrapper
            return
    if not keys and "id" not in wrapper:
        keys = _likely_row_keys(wrapper)
    if not keys:
        yield wrapper
    community = _community_of(wrapper) if keys else None
    for row in unwrap([wrapper[key] for key in keys]):
        yield {WRAPPER_COMMUNITY: community} | row if community and isinstance(row, dict) else row


def _likely_row_keys(wrapper: dict[str, Any]) -> list[str]:
    """Return where a wrapper keeps rows with unknown fields: a usual key, or a list of objects."""
    usual = [key for key in WRAPPER_KEYS if isinstance(wrapper.get(key), list | dict)]
    lists = {key: value for key, value in wrapper.items() if isinstance(value, list) and len(value) > 1}
    return usual[:1] or [key for key, value in lists.items() if isinstance(value[0], dict)]


def _community_of(wrapper: dict[str, Any]) -> str | None:
    """Return the community that a wrapper names, at its top or in an object of settings."""
    for column, value in flatten(wrapper).items():
        if isinstance(value, str) and re.search("(^|_)(subreddit|community)(_name)?$", column):
            return value
    return None


def _dataframe_rows(table: dict[str, Any]) -> list[dict[str, object]]:
    """Return the rows of a table that is written by column, or as pandas' "split". Otherwise, none."""
    if len(table) < 2 or not all(isinstance(cells, list | dict) for cells in table.values()):
        return []
    match table:
        case {"columns": [*names], "data": [list(), *_] as rows}:
            return [dict(zip(map(str, names), row, strict=True)) for row in rows if isinstance(row, list)]
    columns: list[dict[Any, Any]] = [
        cells if isinstance(cells, dict) else dict(enumerate(cells)) for cells in table.values()
    ]
    index = dict.fromkeys(chain.from_iterable(columns))
    # Keys keep a column in line with the others though it lacks some cells. Places in a list do not.
    has_keys = all(isinstance(cells, dict) for cells in table.values())
    enough_cells = len(index) * len(columns) * (FILLED_SHARE if has_keys else 1)
    if sum(map(len, columns)) < enough_cells or _holds_items(columns[0]):
        return []
    if all(key.isdigit() for key in table):  # pandas' "index": one object for each row.
        return columns
    return [dict(zip(table, (column.get(key) for column in columns), strict=True)) for key in index]


def _holds_items(value: object) -> bool:
    if isinstance(value, dict):
        return _is_item(value) or any(map(_holds_items, value.values()))
    return isinstance(value, list) and any(map(_holds_items, value))


def _is_item(fields: dict[Any, Any]) -> bool:
    """Return whether an object has a text and a score, other than in a wrapper's "data"."""
    if _has_text_and_score(fields) or _is_instance_view(fields):
        return True
    return "data" not in fields and _has_text_and_score(flatten({str(k): v for k, v in fields.items()}))


def _has_text_and_score(keys: Iterable[object]) -> bool:
    names = _field_names(tuple(keys))
    return "score" in names and not names.isdisjoint(["title", "selftext", "body"])


@lru_cache(maxsize=256)
def _field_names(keys: tuple[object, ...]) -> frozenset[str]:
    return frozenset(match.field for key in keys for match in matches(column_name(str(key))))


def _is_instance_view(fields: dict[str, Any]) -> bool:
    """Return whether an object is a post or comment as the APIs of PieFed and Lemmy give it."""
    return all(isinstance(fields.get(key), dict) for key in ("post", "creator", "community"))
