-- Moderators' changes to their community's settings. They are laid over the config.
CREATE TABLE setting_overrides (
    community TEXT NOT NULL,
    key TEXT NOT NULL,                      -- as in the config, such as flair.enabled
    value TEXT NOT NULL,                    -- JSON
    PRIMARY KEY (community, key)
) WITHOUT ROWID;

-- Who changed which setting. It names people, so a row lasts for the retention window.
CREATE TABLE setting_changes (
    community TEXT NOT NULL,
    changed_at REAL NOT NULL,
    person TEXT,                            -- NULL for the operator, and '' once a moderator is forgotten
    key TEXT NOT NULL,
    old TEXT NOT NULL,                      -- both as the settings page shows them
    new TEXT NOT NULL
);

-- Sign-in links and sessions. The secrets themselves are never stored.
CREATE TABLE sign_ins (
    secret_hash BLOB NOT NULL UNIQUE,       -- SHA-256
    kind TEXT NOT NULL,                     -- link or session; revoked for an operator's ended session
    person TEXT NOT NULL,
    communities TEXT NOT NULL,              -- a JSON list of those they moderated when the link was sent
    expires_at REAL NOT NULL
);
