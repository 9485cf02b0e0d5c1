"""Add the busy label, the guard's verdict and the encoder's vectors, and label the posts already settled."""

import sqlite3

import numpy as np

_DAY = 86_400
_STATEMENTS = (
    "ALTER TABLE forecasts ADD COLUMN p_busy REAL",  # Posts only.
    "ALTER TABLE forecasts ADD COLUMN sensitive INTEGER",  # Posts only.
    "ALTER TABLE items ADD COLUMN busy INTEGER",  # NULL until a post settles, or if its count is unknown.
    "ALTER TABLE bars ADD COLUMN busy REAL",  # The comment count that a post had to beat.
    "ALTER TABLE texts ADD COLUMN vector BLOB",  # See `features.groups.meaning`.
    # When the author's latest item was posted. NULL for a site, flair, link or opening. Format 1 cannot
    # tell those apart, so each of its counters is taken for an author's until it is next written.
    "ALTER TABLE counters ADD COLUMN author_seen_at REAL",
    f"UPDATE counters SET author_seen_at = updated_at - {_DAY}",
    "CREATE INDEX author_counters ON counters (author_seen_at) WHERE author_seen_at NOTNULL",
    # What has changed in `weights` since it was last written, in rowid order. See `ledger.learned`.
    "CREATE TABLE weight_updates (community TEXT NOT NULL, kind TEXT NOT NULL, arrays BLOB NOT NULL)",
    "CREATE INDEX weight_updates_by_community ON weight_updates (community, kind)",
    # A model that borrowed, or may have started from one that did, is taken to have borrowed from all.
    """UPDATE models AS m SET card = json_set(card, '$.borrowed_from', json_array('*'))
       WHERE version >= (
           SELECT min(version) FROM models WHERE community = m.community AND stage = m.stage
           AND json_extract(card, '$.recipe') = 'own and borrowed history' AND artefact NOTNULL)""",
)


def migrate(db: sqlite3.Connection) -> None:
    for statement in _STATEMENTS:
        db.execute(statement)
    for (community,) in db.execute("SELECT DISTINCT community FROM scores WHERE kind = 'post'").fetchall():
        _label_posts(db, community)


def _label_posts(db: sqlite3.Connection, community: str) -> None:
    """Store each day's histogram of comment counts and its busy bar, and label that day's posts."""
    posts = db.execute(
        """SELECT id, created, comments FROM items
           WHERE community = ? AND kind = 'post' AND score NOTNULL AND comments NOTNULL ORDER BY created""",
        [community],
    ).fetchall()
    ids, created, comments = np.array(posts, np.int64).reshape(-1, 3).T
    for day in np.unique(created // _DAY).tolist():
        start, end, first, last = created.searchsorted(np.array([day - 31, day - 1, day, day + 1]) * _DAY)
        histogram = np.column_stack(np.unique(comments[first:last], return_counts=True)).astype("<i8")
        db.execute("INSERT INTO scores VALUES (?, 'thread', ?, ?)", [community, day, histogram.tobytes()])
        if end == 0:
            continue
        # The 95th percentile of the 30 days that ended a day earlier, or of the last 1,000 posts.
        bar = float(np.quantile(comments[max(0, min(start, end - 1000)) : end], 0.95))
        db.execute(
            "UPDATE bars SET busy = ? WHERE community = ? AND kind = 'post' AND day = ?",
            [bar, community, day],
        )
        labels = zip((comments[first:last] > bar).tolist(), ids[first:last].tolist(), strict=True)
        db.executemany("UPDATE items SET busy = ? WHERE id = ?", labels)
