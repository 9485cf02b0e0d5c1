"""Actions in a moderator's words: what each was, whether it was sent, why not, and how it turned out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.actions import withheld
from bot.dashboard.context import PageContext
from pipeline.formatting import count
from pipeline.items import Item
from pipeline.ledger import actions, browsing, items, signals
from pipeline.ledger.actions import Action
from pipeline.signals.definitions import SIGNALS

_STATES = {"done": "Sent", "withheld": "Held back", "failed": "Failed", "intended": "Waiting"}
_PURPOSES = {
    actions.FRONT_PAGE: "Front page alert",
    actions.NOTICE: "Notice",
    actions.DIGEST: "Digest",
    actions.COMMAND: "Answer to a moderator",
    **{name: f"{signal.title} alert" for name, signal in SIGNALS.items()},
}
_DESTINATIONS = {
    "apprise": " in chat",
    "modmail": " to the moderators",
    "report": " in the mod queue",
    "wiki": " on the wiki",
}
_HTTP_STATUSES = {
    "401": "the forum did not accept the bot's sign-in",
    "403": "the bot lacks permission for this",
    "404": "the forum could not find it",
    "429": "the forum asked the bot to slow down",
}


@dataclass(frozen=True, kw_only=True)
class ActionRow:
    action: Action
    item: Item | None
    explains: str  # The outcome that the item's page should give reasons for, or "".
    state: str
    what: str
    why: str
    text: str
    result: str


def action_rows(ctx: PageContext, listed: Sequence[Action]) -> list[ActionRow]:
    subjects = items.find(ctx.ledger, {action.name for action in listed})
    verdicts = signals.were_right(ctx.ledger, [action.id for action in listed])
    rows = []
    for action in listed:
        would_have_sent = action.status == "withheld" and action.why in withheld.ONLY_NOT_SENT
        was_right = verdicts.get(action.id) if would_have_sent or action.status == "done" else None
        row = ActionRow(
            action=action,
            item=subjects.get(action.name),
            explains=SIGNALS[action.purpose].outcome if action.purpose in SIGNALS else "",
            state="Would have sent" if would_have_sent else _STATES[action.status],
            what=_what(action),
            why=_why(action),
            text=action.text if _may_show_text(ctx, action) else "",
            result=_result(ctx, action.name, was_right) if action.name in subjects else "",
        )
        rows.append(row)
    return rows


def _what(action: Action) -> str:
    if action.channel == "flair" and action.occasion:
        return "Change of flair" if action.text else "Removal of flair"
    if action.channel == "reply" and action.occasion:
        return "Edit of the earlier reply"
    if action.purpose == actions.PUBLIC:
        return f"Public {action.channel}"
    return _PURPOSES[action.purpose] + _DESTINATIONS.get(action.channel, "")


def _why(action: Action) -> str:
    if action.status == "done":  # What went wrong at an earlier attempt no longer matters.
        return ""
    return re.sub(r"HTTP (\d{3})", _http_status_in_words, withheld.explain(action.why))


def _http_status_in_words(found: re.Match[str]) -> str:
    status = found[1]
    general = "the forum had a fault" if status.startswith("5") else "the forum refused it"
    return _HTTP_STATUSES.get(status, general)


def _may_show_text(ctx: PageContext, action: Action) -> bool:
    if action.purpose == actions.COMMAND:  # It can describe the sender's other communities.
        return ctx.viewer.is_operator and not ctx.demo
    # A demo's digests and notices quote accuracy that rests on invented growth.
    return not (ctx.demo and action.purpose in (actions.DIGEST, actions.NOTICE))


def _result(ctx: PageContext, name: str, was_right: bool | None) -> str:
    outcome = browsing.outcome(ctx.ledger, name)
    if outcome.score is None:
        return ""
    ending = f"ended at {count(outcome.score, 'point')}"
    if outcome.comments is not None:
        ending += f" and {count(outcome.comments, 'comment')}"
    if was_right is None or ctx.demo:
        return f"It {ending}"
    return f"{'Right' if was_right else 'Wrong'}: it {ending}"
