"""How one file lays out its items: which rows are comments, and which column holds which field.

Column names suggest the answer, by the rules in `columns`. The values in a sample of the file's rows
decide among the suggestions.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from pipeline.clock import DAY
from pipeline.files import values
from pipeline.files.columns import FIELDS, READ_TIMES, candidates, owner_of
from pipeline.files.dates import DateOrder
from pipeline.files.reddit import split_name
from pipeline.files.rows import ItemRow
from pipeline.files.sample import Sample, join_date_and_time
from pipeline.files.values import BLANKS, is_blank
from pipeline.items import Kind

# "None" and "N/A" can be real texts, so in these fields only an empty cell is blank.
FREE_TEXT = frozenset(["subreddit", "author", "title", "selftext", "body", "link_flair_text"])
PLACE_IN_THREAD = re.compile(r"\d+(_\d+)+")  # "2_1" is the first reply to the second comment.
# So many comments must repeat the value of another in their thread before it counts as the post's.
ENOUGH_REPEATS = 4
ENOUGH_THREADS = 3
LONG_THREAD = 20  # With so many texts to a title, threads need be neither several nor in order.

Cells = Mapping[str, object]


class Plan(NamedTuple):
    """The column of each field, for a post and for a comment, in rows with one set of columns."""

    post: dict[str, str]
    comment: dict[str, str]
    comment_only: list[str]  # Columns such as comment_id, which only a comment fills.


class Layout:
    def __init__(self, sample: Sample, chosen: Mapping[str, str], day_first: DateOrder) -> None:
        """`chosen` has the columns that the user named, by field."""
        self._sample = sample
        self._chosen = chosen
        self._parsers = {name: field.parse for name, field in FIELDS.items()}
        self._parsers["created_utc"] = lambda value: values.moment(value, day_first)
        for name in READ_TIMES:
            self._parsers[name] = lambda value: values.possible_moments(value, day_first.possible)
        self._plan = lru_cache(maxsize=256)(self._make_plan)
        self._post_columns: set[str] = set()  # In a comment's row, these describe its post.

        # Each finding rests on those before it.
        self._one_row_per_thread = self._rows_link_to_different_posts()
        self._quotes_a_comment = self._posts_quote_one_comment()
        self._titles_repeat = self._rows_repeat_their_title()
        comments = [row for row in sample.rows if self.kind(row) == "comment"]
        self._post_columns = self._constant_within_threads(comments)
        self._plan.cache_clear()
        ids = {(self._cell(row, "comment", "id"), self._thread(row)) for row in comments}
        numbers = [own for own, _ in ids if own.isdigit()]
        self.ids_are_places = any(PLACE_IN_THREAD.fullmatch(own) for own, _ in ids)
        self.ids_repeat = self.ids_are_places or len(set(numbers)) < len(numbers)  # From thread to thread.
        self.parents_are_comments = self._parents_are_only_comments(comments, ids)

    def columns(self, row: ItemRow, kind: Kind) -> Mapping[str, str]:
        """Return the column of each field that the row has for this kind of item."""
        plan = self._plan(row.columns)
        return plan.post if kind == "post" else plan.comment

    def kind(self, row: ItemRow) -> Kind:
        plan, cells = self._plan(row.columns), row.cells
        post, comment = plan.post, plan.comment

        def cell(column: str | None) -> str:
            return _text(cells[column]) if column else ""

        title = "title" in post and _has_text(cells[post["title"]])
        if row.parent and (not title or cell(comment.get("body"))):
            return "comment"
        if "kind" in post and (stated := values.kind(cells[post["kind"]])):
            return stated
        if plan.comment_only and not self._quotes_a_comment and _fills_comment_columns(cells, plan):
            return "comment"
        own_id = cell(comment.get("id"))
        for name in (cell(comment.get("name")), own_id):
            if name.startswith(("t1_", "t3_")):
                return split_name(name)[0]
        if cell(comment.get("parent_id")) not in ("", "0", own_id):
            return "comment"
        post_id = cell(comment.get("link_id"))
        if own_id and not own_id.isdigit() and post_id.removeprefix("t3_") == own_id:
            return "post"
        if not title and own_id and post_id:
            return "comment"
        return self._kind_by_text(row, own_id, has_title=title)

    def _kind_by_text(self, row: ItemRow, own_id: str, *, has_title: bool) -> Kind:
        """Return the kind of a row whose ids do not tell it."""
        post = self.columns(row, "post")
        has_body = self._cell(row, "comment", "body")
        if not has_body and ("title" in post or self._cell(row, "post", "selftext")):
            return "post"
        link = values.permalink(self._cell(row, "comment", "permalink"))
        if link and link.comment and own_id in (link.comment, ""):
            return "comment"
        if not has_title:
            return "post" if "selftext" in post and self._has_columns_of_posts(post) else "comment"
        is_labelled = values.is_comment_label(row.cells[post["title"]]) and not self._cell(row, "post", "url")
        return "comment" if is_labelled or self._titles_repeat else "post"

    def _has_columns_of_posts(self, post: Mapping[str, str]) -> bool:
        """Return whether a row without a title is a post all the same, given a post's columns in it."""
        if _is_post_text(post["selftext"]) or "num_comments" in post or "domain" in post:
            return True
        return "url" in post and post["url"] != post.get("permalink") and self._one_row_per_thread

    def read(self, row: ItemRow, kind: Kind) -> dict[str, Any]:
        """Return the row's filled fields, parsed. Raise ValueError, naming the column, for a bad value."""
        fields: dict[str, Any] = {}
        for name, column in self.columns(row, kind).items():
            value = row.cells[column]
            if isinstance(value, str):
                if name not in FREE_TEXT and value.strip().lower() in BLANKS:
                    continue
            elif value is None or value != value:  # Only NaN differs from itself.
                continue
            if name == "created_utc" and (clock := self._sample.clock_column(column)):
                value = join_date_and_time(value, row.cells.get(clock))
            try:
                fields[name] = self._parsers[name](value)
            except ValueError as error:
                raise ValueError(f"{column}: {error}") from None
        for name in READ_TIMES:
            if fields.get(name):
                fields[name] = _soonest_after(fields.get("created_utc", 0), fields[name])
        downvotes = fields.pop("downvotes", 0)
        if downvotes and "score" in fields:
            fields["score"] -= downvotes
        return fields

    def thread_title(self, row: ItemRow) -> str:
        """Return the title of the post that a comment's row describes, or ""."""
        title = self._cell(row, "post", "title")
        return "" if values.is_comment_label(title) else title

    def _make_plan(self, columns: tuple[str, ...]) -> Plan:
        post, comment = self._choose(columns, "post"), self._choose(columns, "comment")
        telling = [comment[field] for field in ("id", "body") if field in comment]
        return Plan(post, comment, [column for column in telling if owner_of(column) == "comment"])

    def _choose(self, columns: Sequence[str], kind: Kind) -> dict[str, str]:
        taken = set(self._chosen.values())
        plan = {}
        for field, options in candidates([c for c in columns if c not in taken], kind).items():
            names = [column for column, _ in options if kind == "post" or column not in self._post_columns]
            if column := self._best(field, names):
                plan[field] = column
        if kind == "comment" and "id" in self._post_columns and "id" in columns:
            plan.setdefault("link_id", "id")
        plan |= {
            field: column
            for field, column in self._chosen.items()
            if column in columns and FIELDS[field].only in (None, kind)
        }
        if not re.search("upvote|up_vote|ups$", plan.get("score", "")):
            plan.pop("downvotes", None)
        return plan

    def _best(self, field: str, columns: list[str]) -> str | None:
        fitting = [column for column in columns if self._sample.fits(field, column)]
        if field == "created_utc":
            # A time in words may be local. A count of seconds is not.
            sample = self._sample
            fitting.sort(key=lambda c: (sample.lacks_time_of_day(c), c != field, not sample.holds_numbers(c)))
        elif field == "id" and all(owner_of(column) != "comment" for column in fitting):
            fitting.sort(key=self._sample.holds_numbers)  # Beside post_id, an id in digits is a row number.
        elif field == "url":
            fitting.sort(key=lambda column: self._sample.fits("permalink", column))
        if not fitting and (field in ("created_utc", "score") or FIELDS[field].parse is values.flag):
            fitting = columns  # Its rows will be reported with the values that cannot be read.
        return next(iter(fitting), None)

    def _rows_link_to_different_posts(self) -> bool:
        links = [values.permalink(self._cell(row, "post", "permalink")) for row in self._sample.rows]
        posts = {link.post for link in links if link and not link.comment}
        return len(posts) == len(links) > ENOUGH_THREADS

    def _posts_quote_one_comment(self) -> bool:
        """Return whether each row is a different post, with only the text of one of its comments."""
        if len(self._sample.rows) <= ENOUGH_REPEATS:
            return False
        post, comment, _ = self._plan(self._sample.rows[0].columns)
        of_comment = [field for field, column in comment.items() if owner_of(column) == "comment"]
        titles = {self.thread_title(row) for row in self._sample.rows} - {""}
        return (
            of_comment == ["body"] and post.get("title") == "title" and len(titles) == len(self._sample.rows)
        )

    def _rows_repeat_their_title(self) -> bool:
        """Return whether the rows come in threads: runs with one title and different texts."""
        rows = [row for row in self._sample.rows if self.thread_title(row)]
        if not rows or _is_post_text(self.columns(rows[0], "comment").get("body", "selftext")):
            return False
        texts = [(self.thread_title(row), self._cell(row, "comment", "body")) for row in rows]
        titles = len({title for title, _ in texts})
        if len(set(texts)) >= LONG_THREAD * titles and not self._look_like_a_series_of_posts(rows, titles):
            return True
        runs = sum(1 for _ in groupby(texts, itemgetter(0)))
        is_named_as_posts = owner_of(self.columns(rows[0], "post").get("title", "")) == "post"
        if runs > titles or (titles < ENOUGH_THREADS and not is_named_as_posts):
            return False
        repeats = [one[0] for one, other in pairwise(texts) if one[0] == other[0] and one[1] != other[1]]
        # A title that alone repeats, among many that do not, is a label and not a thread's.
        is_label = len(set(repeats)) == 1 and titles > ENOUGH_REPEATS and not is_named_as_posts
        return not is_label and len(repeats) >= max(ENOUGH_REPEATS, len(rows) / 2)

    def _look_like_a_series_of_posts(self, rows: Sequence[ItemRow], titles: int) -> bool:
        """Return whether rows that share a few titles are posts all the same, as daily threads are."""
        authors = {self._cell(row, "post", "author") for row in rows} - {""}
        comment_counts = {self._cell(row, "post", "num_comments") for row in rows} - {""}
        return self._one_row_per_thread or 0 < len(authors) <= titles or len(comment_counts) > titles

    def _constant_within_threads(self, comments: Sequence[ItemRow]) -> set[str]:
        """Return the columns that never differ between the comments that stand beside one post's title."""
        threads: dict[str, dict[str, Cells]] = defaultdict(dict)
        for row in filter(self.thread_title, comments):
            threads[self._thread(row)][self._cell(row, "comment", "body")] = row.cells
        if sum(len(thread) - 1 for thread in threads.values()) < ENOUGH_REPEATS:
            return set()
        options = candidates(next(filter(self.thread_title, comments)).columns, "comment")
        constant = set()
        for field in ("id", "name", "created_utc", "author", "score"):
            for column, match in options.get(field, ()):
                seen = [
                    {_text(cells.get(column)) for cells in thread.values()} for thread in threads.values()
                ]
                is_constant = all(len(distinct) == 1 for distinct in seen)
                if match.owner is None and is_constant and set.union(*seen) != {"1"}:
                    constant.add(column)
        return constant

    def _parents_are_only_comments(self, comments: Sequence[ItemRow], ids: set[tuple[str, str]]) -> bool:
        """Return whether a comment on the post itself has no parent, in place of the post's id.

        `ids` has each comment's id and thread.
        """
        has_none = False
        for row in comments:
            own, parent = self._cell(row, "comment", "id"), self._cell(row, "comment", "parent_id")
            if parent == self._thread(row) and (parent == own or (parent, parent) not in ids):
                return False  # There is no other comment of that id for it to answer.
            has_none = has_none or parent in ("", "0")
        return has_none

    def _thread(self, row: ItemRow) -> str:
        """Return a text that is the same for all comments on one post."""
        if row.parent:
            return self._thread(row.parent) if row.parent.parent else row.parent.place
        link = values.permalink(self._cell(row, "comment", "permalink"))
        return self._cell(row, "comment", "link_id") or (link.post if link else self.thread_title(row))

    def _cell(self, row: ItemRow, kind: Kind, field: str) -> str:
        column = self.columns(row, kind).get(field)
        return _text(row.cells[column]) if column else ""


def _soonest_after(created: float, read_times: Sequence[float]) -> float:
    """Return the earliest time at which a score may have been read. A local time may lag by hours."""
    return min((time for time in read_times if time > created - DAY), default=max(read_times))


def _text(value: object) -> str:
    """Return a cell as text, or "" if it is blank."""
    text = str(value).strip()
    return "" if text.lower() in BLANKS else text


def _has_text(value: object) -> bool:
    """Return whether a cell of free text is filled. Only NaN differs from itself."""
    return value is not None and value == value and value != ""


def _fills_comment_columns(cells: Cells, plan: Plan) -> bool:
    if plan.comment_only == [plan.comment.get("body")]:  # No id decides, and a comment may well say "None".
        return _has_text(cells[plan.comment["body"]])
    return not all(is_blank(cells[column]) for column in plan.comment_only)


def _is_post_text(column: str) -> bool:
    return column in ("selftext", "self_text") or owner_of(column) == "post"
