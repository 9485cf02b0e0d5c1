-- Stretches that a listing no longer reached by the time it was read. Items in them were missed.
CREATE TABLE gaps (
    community TEXT NOT NULL,
    kind TEXT NOT NULL,
    since REAL NOT NULL,
    until REAL NOT NULL,
    PRIMARY KEY (community, kind, since)
) WITHOUT ROWID;

-- Items that the engine could not take, set aside so that the rest can pass.
CREATE TABLE dead_letters (
    name TEXT PRIMARY KEY,
    failed_at REAL NOT NULL,
    error TEXT NOT NULL
) WITHOUT ROWID;

-- What is broken now. A row goes when its part recovers.
CREATE TABLE faults (
    part TEXT PRIMARY KEY,
    why TEXT NOT NULL,
    since REAL NOT NULL
) WITHOUT ROWID;
