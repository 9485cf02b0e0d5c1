"""The reasons for which an action is withheld. The ledger stores a short code, and `explain` words it."""

from pipeline.ledger.actions import Action

SWITCHED_OFF = "switched off"
DRY_RUN = "dry run"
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
RATIONED = "rationed"
NO_ENCODER = "no encoder"
SENSITIVE = "sensitive"
EXCLUDED_WORD = "excluded word"
EXCLUDED_FLAIR = "excluded flair"
EXCLUDED_AUTHOR = "excluded author"
EXCLUDED_SITE = "excluded site"

# With these, nothing was wrong with the action itself: it is what the bot would have done.
ONLY_NOT_SENT = (SWITCHED_OFF, DRY_RUN)

_EXPLANATIONS = {
    SWITCHED_OFF: "this was switched off, and would otherwise have been sent",
    DRY_RUN: "this is from past posts, and would have been sent at the time",
    PAUSED: "the bot was paused",
    STALE: "it was too late to be useful",
    GONE: "it had been deleted or removed",
    FORGOTTEN: "the bot had been told to forget it",
    UNSHOWN: "a random tenth of posts is left alone, to see whether the bot changes votes",
    ALREADY_ALERTED: "there had already been an alert about it",
    THREAD_ALREADY_ALERTED: "there had already been an alert about the whole thread",
    HOURLY_CAP: "the most alerts allowed in an hour had been reached",
    DAILY_CAP: "the most alerts allowed in a day had been reached",
    HAS_FLAIR: "the post already had flair",
    ALREADY_REPLIED: "the bot had already replied",
    LOCKED: "the post was locked",
    NOTHING_TO_UPDATE: "the bot had written nothing there to update",
    MESSAGE_GONE: "the moderator's message was deleted or read before the bot could answer",
    RATIONED: "this person had just had the same answer, or many others",
    NO_ENCODER: "the model that spots sensitive posts was not running",
    SENSITIVE: "the post may be about a sensitive subject, or its subject could not be checked",
    EXCLUDED_WORD: "it has a word that the moderators excluded",
    EXCLUDED_FLAIR: "it has a flair that the moderators excluded",
    EXCLUDED_AUTHOR: "it is by someone whom the moderators excluded",
    EXCLUDED_SITE: "it links to a site that the moderators excluded",
}


class WithheldError(Exception):
    """The action should not be taken after all. The message is recorded as the reason."""


def went_ahead(action: Action) -> bool:
    """Return whether an action was sent, is waiting to be, or stands for a sent one in a dry run."""
    return action.status in ("intended", "done") or action.why == DRY_RUN


def explain(why: str) -> str:
    """Return a stored reason as a clause for moderators. One that is a clause already is left as it is."""
    return _EXPLANATIONS.get(why, why)
