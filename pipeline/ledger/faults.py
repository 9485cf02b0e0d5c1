"""What is broken now, kept where other processes can read it."""

import json
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import astuple

from pipeline.ledger import meta
from pipeline.ledger.connection import Ledger, as_list


class Fault(Struct, frozen=True):
    part: str
    why: str
    since: float
    community: str = ""  # Empty unless the fault concerns one community alone.


def listed(ledger: Ledger) -> list[Fault]:
    """Return the current faults, oldest first."""
    return [Fault(*row) for row in ledger.rows("SELECT * FROM faults ORDER BY since")]


def current(ledger: Ledger) -> dict[str, str]:
    """Return the cause of each current fault, by part."""
    return {fault.part: fault.why for fault in listed(ledger)}


def replace(ledger: Ledger, faults: Iterable[Fault]) -> None:
    with ledger.transaction():
        ledger.run("DELETE FROM faults")
        ledger.run_many("INSERT INTO faults VALUES (?, ?, ?, ?)", map(astuple, faults))


def reported(ledger: Ledger) -> set[str]:
    """Return the parts that the operator has been told are broken."""
    return set(json.loads(meta.get(ledger, "told") or "[]"))


def set_reported(ledger: Ledger, parts: Iterable[str]) -> None:
    meta.put(ledger, "told", as_list(parts))
