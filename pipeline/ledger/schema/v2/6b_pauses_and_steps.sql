-- A pause may now cover one channel or signal, and may end by itself.
ALTER TABLE pauses RENAME TO old_pauses;
CREATE TABLE pauses (
    community TEXT NOT NULL,
    scope TEXT NOT NULL,                    -- '' for everything; else a channel, a signal, alerts or digest
    since REAL NOT NULL,
    until REAL,                             -- NULL if it lasts until a moderator resumes
    precaution INTEGER NOT NULL,            -- 1 if no moderator asked, but one may have in a lost ledger
    PRIMARY KEY (community, scope)
) WITHOUT ROWID;
INSERT INTO pauses SELECT community, '', since, NULL, 0 FROM old_pauses;
DROP TABLE old_pauses;
INSERT INTO meta SELECT 'pauses_known_at', value FROM meta WHERE key = 'restored_at';

-- When a write was sent, so that one whose outcome is unknown can be given time to be listed.
ALTER TABLE steps ADD COLUMN sent_at REAL NOT NULL DEFAULT 0;
