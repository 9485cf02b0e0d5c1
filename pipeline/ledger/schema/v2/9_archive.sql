-- When the newest item of each block of features was posted, so that old blocks can be found and dropped.
CREATE TABLE feature_blocks (
    community TEXT NOT NULL,
    stage TEXT NOT NULL,
    newest REAL NOT NULL,
    block INTEGER NOT NULL,
    PRIMARY KEY (community, stage, newest, block)
) WITHOUT ROWID;
INSERT INTO feature_blocks SELECT community, kind, max(created), block FROM items GROUP BY block;
INSERT INTO feature_blocks
SELECT i.community, 'reading', max(i.created), r.block FROM readings r JOIN items i ON i.id = r.item
GROUP BY r.block;

-- Old items with their scores and forecasts, compressed, some thousands to a row.
CREATE TABLE archive (
    community TEXT NOT NULL,
    kind TEXT NOT NULL,
    since REAL NOT NULL,                    -- it holds items posted from this time
    until REAL NOT NULL,                    -- to just before this one
    columns BLOB NOT NULL,                  -- zlib, of a MessagePack map from each column's name to its values
    PRIMARY KEY (community, kind, until)
);
