"""Whose record an item adds to: its author's, its site's and so on, each under a keyed hash."""

import re
from collections.abc import Callable, Sequence
from hashlib import blake2b

import numpy as np

from pipeline.features.group import Array
from pipeline.features.terms import tokens
from pipeline.items import Item, Kind

NOBODY = 0  # The key of a subject that an item lacks.

_LINK_NOISE = re.compile(r"^https?://(www\.|m\.)?|[?&]utm_.*|#.*|/$")


def _link(item: Item) -> str:
    return "" if item.domain.startswith("self.") else _LINK_NOISE.sub("", item.url)


SUBJECTS: dict[Kind, dict[str, Callable[[Item], str]]] = {
    "post": {
        "author": lambda item: item.author.lower(),
        "site": lambda item: item.domain,
        "flair": lambda item: item.flair,
        "link": _link,
        "opening": lambda item: " ".join(tokens(item.title)[:2]),
    },
    "comment": {
        "author": lambda item: item.author.lower(),
    },
}


def key_of(secret: bytes, kind: Kind, subject: str, value: str) -> int:
    if not value:
        return NOBODY
    digest = blake2b(f"{kind} {subject} {value}".encode(errors="replace"), key=secret, digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def keys_of(secret: bytes, items: Sequence[Item]) -> Array:
    """A row for each item, with a column for each subject of its kind."""
    kind = items[0].kind
    columns = []
    for subject, value_of in SUBJECTS[kind].items():
        values = [value_of(item) for item in items]
        keys = {value: key_of(secret, kind, subject, value) for value in set(values)}
        columns.append([keys[value] for value in values])
    return np.array(columns, dtype="<i8").T
