"""The record of every training, and of which model is in service."""

from typing import Literal

import msgspec
from msgspec import Struct

from pipeline.errors import UpdraftError
from pipeline.items import Stage
from pipeline.ledger import Ledger

# A retired model made way for a better one. A rejected one was rolled back from, or withdrawn.
Status = Literal["champion", "retired", "rejected", "refused", "failed", "corrupt"]
Cause = Literal["first", "schedule", "growth", "slipped", "request"]


class TrainingJob(Struct, frozen=True):
    community: str
    stage: Stage
    now: float
    cause: Cause


class TrialResult(Struct, frozen=True):
    """How a model did at forecasting popularity on items that it had not learned from."""

    name: str
    auc: float | None
    average_precision: float | None
    brier: float | None


class ModelCard(Struct, frozen=True, kw_only=True):
    """What a model learned from, and how it did beside the champion of the day and a fixed guess."""

    name: str = ""  # community/stage/version, given when the card is filed.
    community: str
    stage: Stage
    trained_at: float
    cause: Cause
    status: Status
    note: str
    recipe: str = ""
    rows: int = 0
    trial_rows: int = 0
    items: int = 0  # Of those learned from, how many came after any replay.
    first: float = 0  # When the first and last items used, trial included, were posted.
    through: float = 0
    trials: tuple[TrialResult, ...] = ()  # This model's first.


def add(ledger: Ledger, card: ModelCard, artefact: bytes | None = None) -> ModelCard:
    """Record a training as the next version. A champion takes over from the last."""
    lane = [card.community, card.stage]
    with ledger.transaction():
        version = ledger.value(
            "SELECT ifnull(max(version), 0) + 1 FROM models WHERE community = ? AND stage = ?", lane
        )
        card = msgspec.structs.replace(card, name=f"{card.community}/{card.stage}/{version}")
        if card.status == "champion":
            withdraw(ledger, card.community, card.stage, "retired")
        ledger.run(
            "INSERT INTO models VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [
                card.name,
                *lane,
                version,
                card.trained_at,
                card.status,
                msgspec.json.encode(card).decode(),
                artefact,
            ],
        )
    return card


def record_failure(ledger: Ledger, job: TrainingJob, error: str) -> ModelCard:
    """File a training that raised or died. The champion serves on."""
    card = ModelCard(
        community=job.community,
        stage=job.stage,
        trained_at=job.now,
        cause=job.cause,
        status="failed",
        note=error,
    )
    return add(ledger, card)


def cards(
    ledger: Ledger,
    community: str | None = None,
    stage: Stage | None = None,
    *,
    status: Status | None = None,
    latest: int = -1,
) -> list[ModelCard]:
    """Cards with their present status, newest first within each community and stage."""
    rows = ledger.rows(
        """SELECT json_set(card, '$.status', status) FROM models
           WHERE community = ifnull(?, community) AND stage = ifnull(?, stage) AND status = ifnull(?, status)
           ORDER BY community, stage, version DESC LIMIT ?""",
        [community, stage, status, latest],
    )
    return [msgspec.json.decode(card, type=ModelCard) for (card,) in rows]


def card_of(ledger: Ledger, name: str) -> ModelCard:
    found = [card for card in cards(ledger, name.lower().partition("/")[0]) if card.name == name.lower()]
    if not found:
        raise UpdraftError(f"There is no model named {name!r}. `updraft models` lists them.")
    return found[0]


def champion(ledger: Ledger, community: str, stage: Stage) -> ModelCard | None:
    return next(iter(cards(ledger, community, stage, status="champion")), None)


def reinstate(ledger: Ledger, name: str) -> ModelCard:
    """Put a model that has served before back in service."""
    with ledger.transaction():
        card = card_of(ledger, name)
        if card.status not in ("champion", "retired", "rejected"):
            raise UpdraftError(f"{card.name} is {card.status}. Only a model that has served can serve again.")
        withdraw(ledger, card.community, card.stage, "rejected")
        ledger.run("UPDATE models SET status = 'champion' WHERE name = ?", [card.name])
    return card_of(ledger, name)


def mark_corrupt(ledger: Ledger, name: str) -> None:
    """Take a damaged model out of use. If it was serving, the latest retired one steps in."""
    with ledger.transaction():
        card = card_of(ledger, name)
        ledger.run("UPDATE models SET status = 'corrupt' WHERE name = ?", [name])
        if card.status == "champion":
            for heir in cards(ledger, card.community, card.stage, status="retired", latest=1):
                reinstate(ledger, heir.name)


def withdraw(ledger: Ledger, community: str, stage: Stage, status: Status) -> None:
    """Take the champion out of service."""
    ledger.run(
        "UPDATE models SET status = ? WHERE community = ? AND stage = ? AND status = 'champion'",
        [status, community, stage],
    )
