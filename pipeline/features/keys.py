"""The keys of track records: a keyed hash of an item's author, site, flair, link or opening words."""

import re
from collections.abc import Callable, Sequence
from hashlib import blake2b

import numpy as np

from pipeline.arrays import Array
from pipeline.items import Item, Kind

NO_KEY = 0  # Stands for a value that an item lacks, such as an unknown author.

_URL_NOISE = re.compile(r"^https?://(www\.|m\.)?|[?&]utm_.*|#.*|/$")
_TOKEN = re.compile(r"\w+|[^\w\s]")


def _link(item: Item) -> str:
    return "" if item.domain.startswith("self.") else _URL_NOISE.sub("", item.url)


def _opening(item: Item) -> str:
    """Return a title's first two words or marks, such as "[ discussion" or "ask hn"."""
    return " ".join(_TOKEN.findall(item.title[:100].lower())[:2])


# What has a track record, and how to get its value from an item. The names are hashed into the stored keys.
SUBJECTS: dict[Kind, dict[str, Callable[[Item], str]]] = {
    "post": {
        "author": lambda item: item.author.lower(),
        "site": lambda item: item.domain,
        "flair": lambda item: item.flair,
        "link": _link,
        "opening": _opening,
    },
    "comment": {
        "author": lambda item: item.author.lower(),
    },
}


def keys_for(secret: bytes, community: str, kind: Kind, subject: str, values: Sequence[str]) -> Array:
    """Return an int64 key for each value of a subject. The same value has other keys in other communities."""
    prefix = blake2b(f"{community} {kind} {subject} ".encode(), key=secret, digest_size=8)
    digests = {"": NO_KEY.to_bytes(8)}
    for value in set(values) - {""}:
        hasher = prefix.copy()
        hasher.update(value.encode(errors="replace"))
        digests[value] = hasher.digest()
    return np.frombuffer(b"".join([digests[value] for value in values]), "<i8")


def keys_of(secret: bytes, items: Sequence[Item]) -> Array:
    """Return a row for each item of one community and kind, with a column for each subject."""
    community, kind = items[0].community, items[0].kind
    return np.column_stack(
        [
            keys_for(secret, community, kind, subject, list(map(value_of, items)))
            for subject, value_of in SUBJECTS[kind].items()
        ]
    )
