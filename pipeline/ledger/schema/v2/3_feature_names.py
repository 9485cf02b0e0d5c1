"""Rename features, wherever format 1 stored their names. No number changes."""

import json
import re
import sqlite3
import zlib

import msgspec

# Applied in order to each feature's name.
_FEATURE_RENAMES = (
    (r"^setting\.", "context."),
    (r"^(parent\.)setting_", r"\1context_"),
    (r"^buzz\.", "same_subject."),
    (r"^lookalikes\.", "similar_titles."),
    (r"(?<=[._])merit$", "soft_label"),
    (r"(?<=[._])side$", "secondary"),
    (r"(?<=[._])standing$", "percentile"),
    (r"(?<=[._])surprise$", "residual"),
    (r"^(author|site|flair|link|opening)\.recent$", r"\1.recent_residual"),
    (r"\.voices$", ".authors"),
    (r"speakers$", "new_authors"),
    (r"^branch\.above_", "branch.grandparent_"),
    (r"^depth\.detours$", "depth.rank_sum"),
    (r"^votes\.pace_for_promise$", "votes.pace_vs_expected"),
)
_MODEL_FORMAT = 2


def migrate(db: sqlite3.Connection) -> None:
    _rename_layouts(db)
    for (rowid,) in db.execute("SELECT rowid FROM models WHERE artefact NOTNULL").fetchall():
        (artefact,) = db.execute("SELECT artefact FROM models WHERE rowid = ?", [rowid]).fetchone()
        db.execute("UPDATE models SET artefact = ? WHERE rowid = ?", [_upgraded_model(artefact), rowid])


def _renamed(name: str) -> str:
    for pattern, replacement in _FEATURE_RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def _rename_layouts(db: sqlite3.Connection) -> None:
    """A layout keeps its id, so the logged rows that refer to it need no rewriting."""
    for layout, names in db.execute("SELECT id, names FROM layouts").fetchall():
        renamed = json.dumps([_renamed(name) for name in json.loads(names)])
        db.execute("UPDATE layouts SET names = ? WHERE id = ?", [renamed, layout])


def _upgraded_model(artefact: bytes) -> bytes:
    """Return a format 1 model in format 2. A damaged one is left for the loader to report."""
    try:
        stored = zlib.decompress(artefact)
        if stored[:1] != b"\x01":
            return artefact
        model = msgspec.msgpack.decode(stored[1:])
    except (zlib.error, msgspec.DecodeError):
        return artefact
    model["names"] = [_renamed(name) for name in model["names"]]
    model["type"] = "network"
    model["secondary_steps"] = model.pop("side_steps")
    return zlib.compress(bytes([_MODEL_FORMAT]) + msgspec.msgpack.encode(model), 1)
