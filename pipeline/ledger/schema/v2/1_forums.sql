-- Format 1 knew only Reddit.
ALTER TABLE items ADD COLUMN forum TEXT NOT NULL DEFAULT 'reddit';
ALTER TABLE items RENAME COLUMN standing TO percentile;
ALTER TABLE texts ADD COLUMN mark TEXT NOT NULL DEFAULT '';
ALTER TABLE erasures RENAME COLUMN mark TO checksum;
