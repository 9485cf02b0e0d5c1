"""The reasons for which an action is withheld, as the ledger stores them."""

SWITCHED_OFF = "switched off"
PAUSED = "paused"
STALE = "stale"
GONE = "deleted or removed"
FORGOTTEN = "forgotten"
UNSHOWN = "unshown for comparison"
ALREADY_ALERTED = "already alerted"
THREAD_ALREADY_ALERTED = "thread already alerted"
HOURLY_CAP = "hourly cap"
DAILY_CAP = "daily cap"
HAS_FLAIR = "already has flair"
FLAIR_CHANGED = "a person changed the flair"
ALREADY_REPLIED = "already replied"
LOCKED = "locked"
NOTHING_TO_UPDATE = "nothing to update"
MESSAGE_GONE = "the message is gone, or someone read it"


class WithheldError(Exception):
    """The action should not be taken after all. The message is recorded as the reason."""
