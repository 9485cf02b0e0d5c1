-- Stretches of a listing in which items were missed.
CREATE TABLE gaps (
    community TEXT NOT NULL,
    kind TEXT NOT NULL,
    since REAL NOT NULL,
    until REAL NOT NULL,
    cause TEXT NOT NULL,                    -- overflow: the listing no longer reached it; or sampling
    PRIMARY KEY (community, kind, since)
) WITHOUT ROWID;

-- Items that the engine could not take, set aside so that the rest can pass.
CREATE TABLE dead_letters (
    name TEXT PRIMARY KEY,
    community TEXT NOT NULL,
    step TEXT NOT NULL,                     -- forecast, settle
    failed_at REAL NOT NULL,
    error TEXT NOT NULL,                    -- its type and place. Its message could quote the item.
    retry INTEGER NOT NULL DEFAULT 0        -- 1 while the operator's request for another try is open
) WITHOUT ROWID;

-- What is broken now. A row goes when its part recovers.
CREATE TABLE faults (
    part TEXT PRIMARY KEY,
    why TEXT NOT NULL,
    since REAL NOT NULL
) WITHOUT ROWID;

-- When the texts in a range of item ids were last known to be on the forum. Each range is one request.
CREATE TABLE rechecks (
    last INTEGER PRIMARY KEY,
    first INTEGER NOT NULL,
    checked_at REAL NOT NULL
);
CREATE INDEX rechecks_by_time ON rechecks (checked_at);

-- Each time that a community was forgotten. Nothing posted there earlier is read again.
CREATE TABLE erasures (
    id INTEGER PRIMARY KEY,
    mark INTEGER NOT NULL,                  -- the CRC-32 of its name
    erased_at REAL NOT NULL
);
