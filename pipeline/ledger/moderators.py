"""Moderators' sign-in links and sessions, and purging the names that the dashboard stores."""

import hashlib
import json
import secrets
from typing import Literal, NamedTuple

from pipeline.ledger.connection import Ledger, as_list

SignInKind = Literal["link", "session", "revoked"]

_SECRET_BYTES = 24


class Moderator(NamedTuple):
    person: str  # As `Reader.moderator_names` gives them.
    communities: list[str]  # Those that they moderated when they asked for a link.


def issue(ledger: Ledger, kind: SignInKind, moderator: Moderator, expires_at: float) -> str:
    """Store a new link or session, and return its secret. Only the secret's hash is stored."""
    secret = secrets.token_hex(_SECRET_BYTES)  # Hexadecimal, so that no forum's Markdown alters it.
    _store(ledger, secret, kind, moderator, expires_at)
    return secret


def find(ledger: Ledger, kind: SignInKind, secret: str, now: float) -> Moderator | None:
    """Return whose secret this is, or None if it is unknown or has expired."""
    rows = ledger.rows(
        "SELECT person, communities FROM sign_ins WHERE secret_hash = ? AND kind = ? AND expires_at > ?",
        [_hash(secret), kind, now],
    )
    return next((Moderator(person, json.loads(names)) for person, names in rows), None)


def delete(ledger: Ledger, secret: str) -> None:
    ledger.run("DELETE FROM sign_ins WHERE secret_hash = ?", [_hash(secret)])


def revoke(ledger: Ledger, secret: str, expires_at: float) -> None:
    """Record that an operator's session has ended. Those are signed, and not stored while they last."""
    _store(ledger, secret, "revoked", Moderator("", []), expires_at)


def expire(ledger: Ledger, now: float, retention_s: float) -> None:
    """Delete expired links and sessions, and the logged changes that are older than the retention window."""
    ledger.run("DELETE FROM sign_ins WHERE expires_at <= ?", [now])
    ledger.run("DELETE FROM setting_changes WHERE changed_at < ?", [now - retention_s])


def forget(ledger: Ledger, person: str) -> int:
    """Sign a person out, and remove their name from the change log. Return how many rows held it."""
    with ledger.transaction():
        sign_ins = ledger.run("DELETE FROM sign_ins WHERE person = ?", [person.lower()])
        changes = ledger.run("UPDATE setting_changes SET person = '' WHERE person = ?", [person.lower()])
    return sign_ins + changes


def _store(ledger: Ledger, secret: str, kind: SignInKind, moderator: Moderator, expires_at: float) -> None:
    ledger.run(
        "REPLACE INTO sign_ins VALUES (?, ?, ?, ?, ?)",
        [_hash(secret), kind, moderator.person.lower(), as_list(moderator.communities), expires_at],
    )


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="surrogatepass")).digest()
