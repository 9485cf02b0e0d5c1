-- Each chance on which a busy alert could have been raised, whether it came from a reading or from arriving
-- comments. A chance of 0 at age 0 marks a post that was watched, but could raise no alert at posting.
-- Earlier posts get no rows: their later chances were not kept, so they would make alerts look rarer.
CREATE TABLE busy_chances (
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    age_s REAL NOT NULL,
    chance REAL NOT NULL,
    PRIMARY KEY (item, age_s)
) WITHOUT ROWID;
