-- Every action taken or withheld. Its keys are what keep one from happening twice.
-- No column holds a user's words or name: those are added as a message is sent.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    community TEXT NOT NULL,
    item INTEGER REFERENCES items ON DELETE CASCADE,  -- NULL for a notice, digest or command
    channel TEXT NOT NULL,                  -- flair, reply, modmail, report, apprise, wiki, message, nowhere
    signal TEXT NOT NULL,                   -- popular, breakout, overlooked, trouble, notice, digest, command
    occasion TEXT NOT NULL,                 -- '' for an item's first; else which update, week or message
    decided_at REAL NOT NULL,
    cause TEXT NOT NULL,                    -- what called for it
    label TEXT NOT NULL,                    -- a message's subject, or flair's template
    text TEXT NOT NULL,                     -- what was, or would have been, written
    arm TEXT,                               -- shown or unshown, if it was drawn for the comparison
    awaiting INTEGER NOT NULL,              -- 1 until its item has settled and it has been followed up
    status TEXT NOT NULL,                   -- intended, then done, withheld or failed
    why TEXT NOT NULL,                      -- why it was withheld, or what last went wrong
    attempts INTEGER NOT NULL DEFAULT 0,
    due_at REAL NOT NULL,                   -- while intended, the earliest time for the next attempt
    closed_at REAL,
    UNIQUE (item, channel, signal, occasion)
);
CREATE UNIQUE INDEX actions_without_item ON actions (community, channel, signal, occasion) WHERE item ISNULL;
CREATE INDEX actions_by_time ON actions (community, signal, decided_at);
CREATE INDEX open_actions ON actions (due_at) WHERE status = 'intended';
CREATE INDEX awaiting_actions ON actions (community) WHERE awaiting;

-- Each write of an action, recorded before it is sent.
CREATE TABLE steps (
    action INTEGER NOT NULL REFERENCES actions ON DELETE CASCADE,
    name TEXT NOT NULL,
    result TEXT,                            -- NULL while the outcome is unknown; else what it made, or ''
    PRIMARY KEY (action, name)
) WITHOUT ROWID;

CREATE TABLE thresholds (
    community TEXT NOT NULL,
    signal TEXT NOT NULL,
    status TEXT NOT NULL,                   -- set, learning, out of reach
    note TEXT NOT NULL,
    value REAL,                             -- NULL unless set
    PRIMARY KEY (community, signal)
) WITHOUT ROWID;

CREATE TABLE pauses (
    community TEXT PRIMARY KEY,
    since REAL NOT NULL
) WITHOUT ROWID;
