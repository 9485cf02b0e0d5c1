"""The items of some files, each once, oldest first."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Self

import msgspec
import zstandard

from pipeline.fields import item_from
from pipeline.items import Reading, Record


class History:
    def __init__(self, records: list[Record]) -> None:
        self._records = records
        self.communities = dict(Counter(record.item.community for record in records))
        self.first, self.last = records[0].item.created, records[-1].item.created
        self.problems: list[str] = []

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)

    def of(self, community: str) -> Iterator[Record]:
        return (record for record in self if record.item.community == community)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._records = []


def open_history(
    paths: Sequence[Path],
    communities: Sequence[str] = (),
    *,
    progress: Callable[[int, int], None] | None = None,
) -> History:
    records = {}
    for path in paths:
        with zstandard.open(path, "rt", encoding="utf-8") if path.suffix == ".zst" else path.open() as lines:
            for fields in map(msgspec.json.decode, lines):
                item = item_from(fields)
                readings = tuple(
                    Reading(item.name, r["age_s"], r["score"], r["num_comments"])
                    for r in fields.get("readings", ())
                )
                if not communities or item.community in map(str.lower, communities):
                    records[item.name] = Record(item, fields["score"], fields.get("num_comments"), readings)
    return History(
        sorted(records.values(), key=lambda r: (r.item.created, r.item.kind == "comment", r.item.name))
    )
