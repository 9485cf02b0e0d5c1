-- Every action taken or withheld. The key is what keeps one from happening twice.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    channel TEXT NOT NULL,                  -- flair, reply
    decided_at REAL NOT NULL,
    cause TEXT NOT NULL,                    -- what in the forecast called for it
    text TEXT NOT NULL,                     -- what was, or would have been, written
    status TEXT NOT NULL,                   -- intended, then done, withheld or failed
    why TEXT NOT NULL,                      -- why it was withheld, or what last went wrong
    attempts INTEGER NOT NULL DEFAULT 0,
    due_at REAL NOT NULL,                   -- while intended, the earliest time for the next attempt
    closed_at REAL,
    UNIQUE (item, channel)
);
CREATE INDEX open_actions ON actions (due_at) WHERE status = 'intended';

-- Each write of an action, recorded before it is sent.
CREATE TABLE steps (
    action INTEGER NOT NULL REFERENCES actions ON DELETE CASCADE,
    name TEXT NOT NULL,
    result TEXT,                            -- NULL while the outcome is unknown; else what it made, or ''
    PRIMARY KEY (action, name)
) WITHOUT ROWID;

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
