"""What is broken now, kept where other processes can read it."""

import json
from collections.abc import Iterable

from msgspec import Struct

from pipeline.ledger.connection import Ledger, as_list


class Fault(Struct, frozen=True):
    part: str
    why: str
    since: float


def listed(ledger: Ledger) -> list[Fault]:
    return [Fault(*row) for row in ledger.rows("SELECT part, why, since FROM faults ORDER BY since")]


def current(ledger: Ledger) -> dict[str, str]:
    return {fault.part: fault.why for fault in listed(ledger)}


def replace(ledger: Ledger, faults: Iterable[Fault]) -> None:
    with ledger.transaction():
        ledger.run("DELETE FROM faults")
        ledger.run_many("INSERT INTO faults VALUES (?, ?, ?)", ((f.part, f.why, f.since) for f in faults))


def told(ledger: Ledger) -> set[str]:
    """The parts that the operator has been told are broken."""
    return set(json.loads(ledger.value("SELECT value FROM meta WHERE key = 'told'") or "[]"))


def set_told(ledger: Ledger, parts: Iterable[str]) -> None:
    ledger.run("REPLACE INTO meta VALUES ('told', ?)", [as_list(parts)])
