"""Bringing a ledger up to the current format.

The folder `schema/vN` holds the steps from format N-1 to format N, which run in the order of their file
names. A step is an SQL script, or a Python module with a function `migrate(db: sqlite3.Connection)`.
A new ledger is format 0, and takes every step. A step must not commit.
"""

import sqlite3
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

FORMAT = 3
_SCHEMA = Path(__file__).with_name("schema")


def format_of(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    return version


def migrate(db: sqlite3.Connection) -> None:
    """Run every outstanding step in one transaction, so that a failure or a kill changes nothing.

    Call it with foreign keys off. Otherwise a step that rebuilds a table deletes the rows that refer to it.
    """
    if format_of(db) >= FORMAT:
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        # Read the format again: another process may have migrated while this one waited for the lock.
        for version in range(format_of(db) + 1, FORMAT + 1):
            for step in sorted((_SCHEMA / f"v{version}").glob("[0-9]*")):
                _run_step(db, step)
            db.execute(f"PRAGMA user_version = {version}")


def _run_step(db: sqlite3.Connection, step: Path) -> None:
    if step.suffix == ".py":
        import_module(f"{__package__}.schema.{step.parent.name}.{step.stem}").migrate(db)
    elif step.suffix == ".sql":
        for statement in _statements(step.read_text(encoding="utf-8")):
            db.execute(statement)


def _statements(script: str) -> Iterator[str]:
    """Split a script into its statements. `executescript` cannot be used, because it commits first."""
    statement = ""
    for part in script.split(";"):
        statement += part + ";"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
