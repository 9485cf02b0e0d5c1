"""The settings that moderators have changed, and the log of those changes."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pipeline.ledger.connection import Ledger


class SettingChange(NamedTuple):
    changed_at: float
    person: str | None  # None for the operator, and empty for a moderator who has been forgotten.
    key: str
    old: str
    new: str


def stored(ledger: Ledger, community: str) -> dict[str, object]:
    """Return a community's overrides by dotted key, such as {"flair.enabled": True}."""
    rows = ledger.rows("SELECT key, value FROM setting_overrides WHERE community = ?", [community])
    return {key: json.loads(value) for key, value in rows}


def replace(
    ledger: Ledger, community: str, overrides: Mapping[str, object], changes: Iterable[SettingChange]
) -> None:
    """Replace all of a community's overrides, and log the changes that this makes."""
    with ledger.transaction():
        ledger.run("DELETE FROM setting_overrides WHERE community = ?", [community])
        ledger.run_many(
            "INSERT INTO setting_overrides VALUES (?, ?, ?)",
            [(community, key, json.dumps(value)) for key, value in overrides.items()],
        )
        ledger.run_many(
            "INSERT INTO setting_changes VALUES (?, ?, ?, ?, ?, ?)",
            [(community, *change) for change in changes],
        )


def change_log(ledger: Ledger, community: str, limit: int) -> list[SettingChange]:
    """Return the latest changes, newest first."""
    rows = ledger.rows(
        """SELECT changed_at, person, key, old, new FROM setting_changes WHERE community = ?
           ORDER BY rowid DESC LIMIT ?""",
        [community, limit],
    )
    return [SettingChange(*row) for row in rows]
