"""Whose record an item adds to: its author's, its site's and so on, each under a keyed hash."""

import re
from collections.abc import Callable, Sequence
from hashlib import blake2b

import numpy as np

from pipeline.arrays import Array
from pipeline.items import Item, Kind

NOBODY = 0  # The key of a subject that an item lacks.

_LINK_NOISE = re.compile(r"^https?://(www\.|m\.)?|[?&]utm_.*|#.*|/$")
_OPENING = re.compile(r"\w+|[^\w\s]")


def _link(item: Item) -> str:
    return "" if item.domain.startswith("self.") else _LINK_NOISE.sub("", item.url)


SUBJECTS: dict[Kind, dict[str, Callable[[Item], str]]] = {
    "post": {
        "author": lambda item: item.author.lower(),
        "site": lambda item: item.domain,
        "flair": lambda item: item.flair,
        "link": _link,
        "opening": lambda item: " ".join(_OPENING.findall(item.title[:100].lower())[:2]),
    },
    "comment": {
        "author": lambda item: item.author.lower(),
    },
}


def keys_for(secret: bytes, community: str, kind: Kind, subject: str, values: Sequence[str]) -> Array:
    begun = blake2b(f"{community} {kind} {subject} ".encode(), key=secret, digest_size=8)
    digests = {"": NOBODY.to_bytes(8)}
    for value in set(values) - {""}:
        (hasher := begun.copy()).update(value.encode(errors="replace"))
        digests[value] = hasher.digest()
    return np.frombuffer(b"".join(map(digests.__getitem__, values)), "<i8")


def keys_of(secret: bytes, items: Sequence[Item]) -> Array:
    """A row for each item of one community and kind, with a column for each subject."""
    community, kind = items[0].community, items[0].kind
    return np.column_stack(
        [
            keys_for(secret, community, kind, subject, list(map(value_of, items)))
            for subject, value_of in SUBJECTS[kind].items()
        ]
    )
