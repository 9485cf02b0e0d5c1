-- Every item ever seen. Holds numbers and fullnames only, so it outlives the retention window.
CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    community TEXT NOT NULL,
    kind TEXT NOT NULL,                     -- post, comment
    created REAL NOT NULL,
    seen_at REAL NOT NULL,
    post TEXT NOT NULL,
    parent TEXT NOT NULL,
    block INTEGER NOT NULL,                 -- where its features are: which block, and which row of it
    place INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',  -- pending, settled, or why no score: missing, deleted, hidden
    settled_at REAL,
    score INTEGER,
    comments INTEGER,
    standing REAL,                          -- the score's percentile, 0 to 1, among those that set the bar
    popular INTEGER,                        -- NULL until settled, and while the community has no bar yet
    breakout INTEGER
);
CREATE INDEX items_by_time ON items (community, kind, created);

-- What people wrote, and who. Deleted when the retention window ends, or sooner.
CREATE TABLE texts (
    item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    created REAL NOT NULL,                  -- as in items, so that expiry needs no join
    author TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    url TEXT NOT NULL,
    domain TEXT NOT NULL,
    flair TEXT NOT NULL
);
CREATE INDEX texts_by_time ON texts (created);

-- Items that have yet to settle, with the hashed terms and counter keys that will learn from them.
CREATE TABLE pending (
    item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    terms BLOB NOT NULL,
    keys BLOB NOT NULL
);

CREATE TABLE readings (
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    age_s REAL NOT NULL,
    score INTEGER,
    comments INTEGER,
    ratio REAL,
    block INTEGER NOT NULL,
    place INTEGER NOT NULL,
    PRIMARY KEY (item, age_s)
) WITHOUT ROWID;

-- The names of the numbers in a feature row, so that rows stay readable as features come and go.
CREATE TABLE layouts (
    id INTEGER PRIMARY KEY,                 -- the CRC-32 of names
    names TEXT NOT NULL                     -- a JSON list
);

-- What was known at posting and at each reading: a block of rows for each batch that was forecast.
CREATE TABLE features (
    block INTEGER PRIMARY KEY,
    community TEXT NOT NULL,
    layout INTEGER NOT NULL REFERENCES layouts,
    rows BLOB NOT NULL                      -- little-endian float32
);

-- What was said from those features. There is no row where no model was in service.
CREATE TABLE forecasts (
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    age_s REAL NOT NULL,
    made_at REAL NOT NULL,
    model TEXT NOT NULL,
    p_popular REAL NOT NULL,
    p_breakout REAL NOT NULL,
    p_buried REAL,
    score INTEGER NOT NULL,
    score_low INTEGER NOT NULL,
    score_high INTEGER NOT NULL,
    comments REAL,
    PRIMARY KEY (item, age_s)
) WITHOUT ROWID;

-- Running counts by the UTC day of posting, so that totals need no scan.
CREATE TABLE tallies (
    community TEXT NOT NULL,
    kind TEXT NOT NULL,
    day INTEGER NOT NULL,
    ingested INTEGER NOT NULL DEFAULT 0,
    forecast INTEGER NOT NULL DEFAULT 0,    -- at posting
    settled INTEGER NOT NULL DEFAULT 0,
    judged INTEGER NOT NULL DEFAULT 0,      -- forecast at posting, and settled against a bar
    popular INTEGER NOT NULL DEFAULT 0,     -- of those judged
    correct INTEGER NOT NULL DEFAULT 0,     -- of those judged, calling popular at a chance of a half
    PRIMARY KEY (community, kind, day)
) WITHOUT ROWID;

-- How often each score was reached, by the UTC day of posting. The bars are drawn from these.
CREATE TABLE scores (
    community TEXT NOT NULL,
    kind TEXT NOT NULL,
    day INTEGER NOT NULL,
    counts BLOB NOT NULL,                   -- pairs of little-endian int64: a score, and how many items
    PRIMARY KEY (community, kind, day)
);

-- The scores that an item posted on a UTC day had to beat.
CREATE TABLE bars (
    community TEXT NOT NULL,
    kind TEXT NOT NULL,
    day INTEGER NOT NULL,                   -- days since the Unix epoch
    popular REAL NOT NULL,
    breakout REAL NOT NULL,
    PRIMARY KEY (community, kind, day)
) WITHOUT ROWID;

-- The fading record of an author, site, flair or link, under a keyed hash that differs between communities.
CREATE TABLE counters (
    key INTEGER PRIMARY KEY,
    community TEXT NOT NULL,
    updated_at REAL NOT NULL,
    tallies BLOB NOT NULL
);

-- The weights that learn as items settle.
CREATE TABLE weights (
    community TEXT NOT NULL,
    kind TEXT NOT NULL,
    arrays BLOB NOT NULL,                   -- a NumPy .npz archive
    PRIMARY KEY (community, kind)
);

-- One row for each training, whatever came of it. Only `status` ever changes.
CREATE TABLE models (
    name TEXT PRIMARY KEY,                  -- community/stage/version
    community TEXT NOT NULL,
    stage TEXT NOT NULL,                    -- post, comment, or reading for a post that was read again
    version INTEGER NOT NULL,
    trained_at REAL NOT NULL,
    status TEXT NOT NULL,                   -- champion, retired, rejected, refused, failed, corrupt
    card TEXT NOT NULL,                     -- JSON
    artefact BLOB
);
CREATE UNIQUE INDEX models_by_version ON models (community, stage, version);
CREATE UNIQUE INDEX one_champion ON models (community, stage) WHERE status = 'champion';

-- How many of a community's items came from a replay. While that is all of them, another may replace it.
CREATE TABLE replays (
    community TEXT PRIMARY KEY,
    items INTEGER NOT NULL,
    until REAL NOT NULL                     -- when the last of them was posted
) WITHOUT ROWID;

CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value NOT NULL
) WITHOUT ROWID;
INSERT INTO meta VALUES ('hash_key', randomblob(16));
