-- When a forum's texts in a range of item ids were last known to be on it. Each range is one re-read.
CREATE TABLE rechecks_by_forum (
    forum TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    checked_at REAL NOT NULL,
    PRIMARY KEY (last, forum)
) WITHOUT ROWID;
INSERT INTO rechecks_by_forum SELECT 'reddit', first, last, checked_at FROM rechecks;
DROP TABLE rechecks;
ALTER TABLE rechecks_by_forum RENAME TO rechecks;
CREATE INDEX rechecks_by_time ON rechecks (checked_at);

-- The one community that a fault concerns, or ''. Faults are the running daemon's to add and remove, so the
-- column is not named `community`, which would have them erased and copied with that community's data.
ALTER TABLE faults ADD COLUMN concerns TEXT NOT NULL DEFAULT '';

-- A community's first start. An unfinished one is run again.
CREATE TABLE backfills (
    community TEXT PRIMARY KEY,
    read_at REAL NOT NULL,                  -- when its listings were read
    finished INTEGER NOT NULL
) WITHOUT ROWID;
