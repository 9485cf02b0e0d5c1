"""Rows that could not be read: how many, where and why."""

from pathlib import Path

from msgspec import Struct

LISTED = 100


class Problem(Struct, frozen=True):
    file: str
    place: str  # Such as "line 12".
    reason: str

    def __str__(self) -> str:
        return f"{self.file}, {self.place}: {self.reason}"


class Problems(Struct):
    """Counts every bad row, and lists the first hundred."""

    count: int = 0
    listed: list[Problem] = []

    def add(self, file: Path, place: str, reason: object) -> None:
        self.count += 1
        if len(self.listed) < LISTED:
            self.listed.append(Problem(str(file), place, str(reason)))

    def extend(self, other: "Problems") -> None:
        self.count += other.count
        self.listed = (self.listed + other.listed)[:LISTED]

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        heading = f"{self.count:,} {'row' if self.count == 1 else 'rows'} could not be read"
        return "\n  ".join([heading, *map(str, self.listed[:5])])
