"""The settings that moderators have changed, and the log of those changes."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from pipeline.ledger.connection import Ledger

EXCLUDED_AUTHORS = "exclude.authors"  # The one setting that lists people.
EVERYONE = "*"  # The entry of that list which stands for every author.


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


def rewrite_excluded_authors(ledger: Ledger, rewrite: Callable[[str], str]) -> int:
    """Rewrite each community's excluded authors, and the log of them. Return how many rows changed."""
    changed = 0
    with ledger.transaction():
        query = "SELECT community, value FROM setting_overrides WHERE key = ?"
        for community, value in ledger.rows(query, [EXCLUDED_AUTHORS]):
            changed += ledger.run(
                "UPDATE setting_overrides SET value = ?1 WHERE community = ?2 AND key = ?3 AND value != ?1",
                [json.dumps(list(map(rewrite, json.loads(value)))), community, EXCLUDED_AUTHORS],
            )
        query = "SELECT rowid, old, new FROM setting_changes WHERE key = ?"
        for row, old, new in ledger.rows(query, [EXCLUDED_AUTHORS]):
            changed += ledger.run(
                "UPDATE setting_changes SET old = ?1, new = ?2 WHERE rowid = ?3 AND (old, new) != (?1, ?2)",
                [rewrite(old), rewrite(new), row],
            )
    return changed


def excluding_everyone(ledger: Ledger) -> list[str]:
    """Return the communities whose excluded authors are just `EVERYONE`, as in a backup."""
    rows = ledger.rows(
        "SELECT community FROM setting_overrides WHERE key = ? AND value = ?",
        [EXCLUDED_AUTHORS, json.dumps([EVERYONE])],
    )
    return [community for (community,) in rows]


def change_log(ledger: Ledger, community: str, limit: int) -> list[SettingChange]:
    """Return the latest changes, newest first."""
    rows = ledger.rows(
        """SELECT changed_at, person, key, old, new FROM setting_changes WHERE community = ?
           ORDER BY rowid DESC LIMIT ?""",
        [community, limit],
    )
    return [SettingChange(*row) for row in rows]
