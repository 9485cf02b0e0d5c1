"""Telling copies of one item from different items that share an id.

An id is unique only within a forum, and most files do not name theirs. Items keep Reddit's names
unless ids clash. Then one side gets a forum of its own, such as "file:tea", with names to match.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import combinations, count
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from pipeline.files.reddit import FORUM as REDDIT
from pipeline.files.reddit import split_name
from pipeline.items import Item, Record

T = TypeVar("T")
Node = TypeVar("Node", bound=Hashable)


class Origin(NamedTuple):
    """Where a record came from."""

    community: str
    file: int  # The file's position among those read.


def is_same_item(one: Item, other: Item) -> bool:
    """Return whether two items with the same name are copies of each other.

    Text can be edited, and times can be rounded, so neither alone proves that they differ.
    """
    if one.community != other.community:
        return False
    texts = (one.title or one.body, other.title or other.body)
    if texts[0] == texts[1] or not all(texts):
        return True
    different_authors = bool(one.author and other.author) and one.author.lower() != other.author.lower()
    return one.created == other.created and not different_authors


def distinct_items(namesakes: Sequence[T], item_of: Callable[[T], Item]) -> list[list[T]]:
    """Split things whose items share a name into one list for each item that they are copies of."""
    groups: list[list[T]] = []
    for namesake in sorted(namesakes, key=lambda thing: item_of(thing).created):
        # Only neighbours in time are compared, so that an id that thousands share stays quick.
        same = [group for group in groups[-3:] if is_same_item(item_of(group[0]), item_of(namesake))]
        if same:
            same[0].append(namesake)
        else:
            groups.append([namesake])
    return groups


def separate_forums(
    namesakes: Iterable[Sequence[tuple[Origin, Item]]], origins: Sequence[Origin]
) -> dict[Origin, str]:
    """Return a new forum for each origin that must give up its names.

    `namesakes` holds the groups of items that share a name. Earlier `origins` keep theirs.
    A community is renamed as a whole, so that comments in one file still find their posts in another.
    """
    clashing_communities: dict[str, set[str]] = defaultdict(set)
    clashing_files: dict[Origin, set[Origin]] = defaultdict(set)
    for group in namesakes:
        items = dict(group)  # One item for each origin is enough.
        for one, other in combinations(items, 2):
            if one.community != other.community:
                clashing_communities[one.community].add(other.community)
                clashing_communities[other.community].add(one.community)
            elif not is_same_item(items[one], items[other]):
                clashing_files[one].add(other)
                clashing_files[other].add(one)
    community_groups = _group_apart(dict.fromkeys(o.community for o in origins), clashing_communities)
    forums = {}
    for origin, file_group in _group_apart(origins, clashing_files).items():
        if file_group:
            forums[origin] = f"file:{origin.community}:{file_group + 1}"
        elif community_groups[origin.community]:
            forums[origin] = f"file:{origin.community}"
    return forums


def move_to_forum(record: Record, forum: str) -> Record:
    """Return the record with names such as FORUM/post/12 in place of t3_12."""

    def renamed(name: str) -> str:
        if record.item.forum != REDDIT:
            return name.replace(record.item.forum, forum, 1)
        return name and "/".join([forum, *split_name(name)])

    item = record.item
    moved = replace(item, forum=forum, post=renamed(item.post), parent=renamed(item.parent))
    return _with_name(replace(record, item=moved), renamed(item.name))


def with_suffix(record: Record, number: int) -> Record:
    """Return the record as the `number`th of several items in one file that have the same id."""
    return _with_name(record, f"{record.item.name}-{number}")


def _with_name(record: Record, name: str) -> Record:
    readings = tuple(replace(reading, name=name) for reading in record.readings)
    return replace(record, item=replace(record.item, name=name), readings=readings)


def _group_apart(nodes: Iterable[Node], clashes: Mapping[Node, Collection[Node]]) -> dict[Node, int]:
    """Give each node in turn the lowest group number, from 0, that no node clashing with it has."""
    groups: dict[Node, int] = {}
    for node in nodes:
        taken = {groups.get(other) for other in clashes.get(node, ())}
        groups[node] = next(number for number in count() if number not in taken)
    return groups
