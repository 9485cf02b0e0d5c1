-- What an action is for: the name of a signal, or public (flair and replies), notice, digest or command.
ALTER TABLE actions RENAME COLUMN signal TO purpose;
UPDATE actions SET purpose = 'public' WHERE purpose = 'popular';
