"""The threshold now in force for each signal."""

from typing import Literal

from msgspec import Struct

from pipeline.ledger.connection import Ledger


class Threshold(Struct, frozen=True):
    status: Literal["set", "learning", "out of reach"]
    note: str  # Its record, or why there is no threshold.
    value: float | None = None  # Without one, the signal is silent.

    def __str__(self) -> str:
        state = self.status if self.value is None else f"alerts from a chance of {self.value:.0%}"
        return f"{state}; {self.note}"


def current(ledger: Ledger, community: str) -> dict[str, Threshold]:
    rows = ledger.rows("SELECT signal, status, note, value FROM thresholds WHERE community = ?", [community])
    return {signal: Threshold(*threshold) for signal, *threshold in rows}


def record(ledger: Ledger, community: str, signal: str, threshold: Threshold) -> None:
    ledger.run(
        "INSERT OR REPLACE INTO thresholds VALUES (?, ?, ?, ?, ?)",
        [community, signal, threshold.status, threshold.note, threshold.value],
    )
