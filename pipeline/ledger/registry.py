"""The model registry: a record of every training, and of which model is in service (the champion)."""

from typing import Literal

import msgspec
from msgspec import Struct

from pipeline.errors import UpdraftError
from pipeline.items import Stage
from pipeline.ledger.connection import Ledger

Status = Literal[
    "champion",  # In service.
    "retired",  # Replaced by a newer model.
    "rejected",  # Rolled back from, or withdrawn.
    "refused",  # Did not pass its trial, and never served.
    "failed",  # Its training crashed.
    "corrupt",  # Its stored bytes are damaged.
]
Cause = Literal["first", "schedule", "growth", "slipped", "request"]  # See `models.schedule`.
EVERY_COMMUNITY = "*"  # The lender on a format 1 card, which did not say whose examples were borrowed.


class TrainingJob(Struct, frozen=True):
    community: str
    stage: Stage
    now: float
    cause: Cause


class TrialResult(Struct, frozen=True):
    """How well a model forecast popularity on held-out items."""

    name: str
    auc: float | None
    average_precision: float | None
    brier: float | None


class ModelCard(Struct, frozen=True, kw_only=True):
    """What a model learned from, and how it did beside the champion of the day and a constant guess."""

    name: str = ""  # community/stage/version, set by `add`.
    community: str
    stage: Stage
    trained_at: float
    cause: Cause
    status: Status
    note: str
    recipe: str = ""  # Which examples it learned from.
    rows: int = 0
    trial_rows: int = 0
    items: int = 0  # Of the items that it learned from, how many were posted after any replay's end.
    first: float = 0  # When the first and last items used, trial included, were posted.
    through: float = 0
    trials: tuple[TrialResult, ...] = ()  # This model's, the champion's if there was one, and the guess's.
    # The other communities that it learned from, directly or through the model that it started from.
    borrowed_from: tuple[str, ...] = ()


def add(ledger: Ledger, card: ModelCard, artefact: bytes | None = None) -> ModelCard:
    """Record a training as the next version, and return its named card. A new champion retires the last."""
    with ledger.transaction():
        version = ledger.value(
            "SELECT ifnull(max(version), 0) + 1 FROM models WHERE community = ? AND stage = ?",
            [card.community, card.stage],
        )
        card = msgspec.structs.replace(card, name=f"{card.community}/{card.stage}/{version}")
        if card.status == "champion":
            withdraw(ledger, card.community, card.stage, "retired")
        ledger.run(
            """INSERT INTO models (name, community, stage, version, trained_at, status, card, artefact)
               VALUES (:name, :community, :stage, :version, :trained_at, :status, :card, :artefact)""",
            msgspec.structs.asdict(card)
            | {"version": version, "card": msgspec.json.encode(card).decode(), "artefact": artefact},
        )
    return card


def record_failure(ledger: Ledger, job: TrainingJob, error: str) -> ModelCard:
    """Record a training that raised or died. The champion stays in service."""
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
    """Return cards with their present status, newest first within each community and stage."""
    filters = {"community": community, "stage": stage, "status": status}
    conditions = [f"{column} = :{column}" for column, value in filters.items() if value is not None]
    rows = ledger.rows(
        f"""SELECT json_set(card, '$.status', status) FROM models WHERE {" AND ".join(conditions) or "true"}
            ORDER BY community, stage, version DESC LIMIT :latest""",
        filters | {"latest": latest},
    )
    return [msgspec.json.decode(card, type=ModelCard) for (card,) in rows]


def card_of(ledger: Ledger, name: str) -> ModelCard:
    """Return a model's card. Raises UpdraftError if there is no such model."""
    card = ledger.value(
        "SELECT json_set(card, '$.status', status) FROM models WHERE name = ?", [name.lower()]
    )
    if card is None:
        raise UpdraftError(f"There is no model named {name!r}. `updraft models` lists them.")
    return msgspec.json.decode(card, type=ModelCard)


def champion_name(ledger: Ledger, community: str, stage: Stage) -> str | None:
    name: str | None = ledger.value(
        "SELECT name FROM models WHERE community = ? AND stage = ? AND status = 'champion'",
        [community, stage],
    )
    return name


def champion(ledger: Ledger, community: str, stage: Stage) -> ModelCard | None:
    name = champion_name(ledger, community, stage)
    return card_of(ledger, name) if name else None


def artefact_of(ledger: Ledger, name: str) -> bytes | None:
    """Return a model's stored bytes, or None if they were never stored or have been dropped."""
    artefact: bytes | None = ledger.value("SELECT artefact FROM models WHERE name = ?", [name])
    return artefact


def reinstate(ledger: Ledger, name: str) -> ModelCard:
    """Put a model back in service. Raises UpdraftError if it never served, or is no longer stored."""
    with ledger.transaction():
        card = card_of(ledger, name)
        if card.status not in ("champion", "retired", "rejected"):
            raise UpdraftError(f"{card.name} is {card.status}. Only a model that has served can serve again.")
        if artefact_of(ledger, card.name) is None:
            raise UpdraftError(f"{card.name} is no longer stored, so it cannot serve again.")
        withdraw(ledger, card.community, card.stage, "rejected")
        ledger.run("UPDATE models SET status = 'champion' WHERE name = ?", [card.name])
    return card_of(ledger, name)


def mark_corrupt(ledger: Ledger, name: str) -> None:
    """Take a damaged model out of use. If it was the champion, the latest retired model replaces it."""
    with ledger.transaction():
        card = card_of(ledger, name)
        ledger.run("UPDATE models SET status = 'corrupt' WHERE name = ?", [name])
        if card.status == "champion":
            _reinstate_latest_retired(ledger, card.community, card.stage)


def discard_borrowers(ledger: Ledger, lender: str) -> int:
    """Erase the models that learned from a community's examples, and return how many there were.

    Where one was the champion, the latest retired model that is still stored replaces it.
    """
    with ledger.transaction():
        borrowers = [card for card in cards(ledger) if {lender, EVERY_COMMUNITY} & set(card.borrowed_from)]
        erased = 0
        for card in borrowers:
            erased += ledger.run(
                """UPDATE models SET artefact = NULL, status = iif(status = 'champion', 'rejected', status)
                   WHERE name = ? AND artefact NOTNULL""",
                [card.name],
            )
        for card in borrowers:
            if card.status == "champion":
                _reinstate_latest_retired(ledger, card.community, card.stage)
    return erased


def withdraw(ledger: Ledger, community: str, stage: Stage, status: Status) -> None:
    """Take the champion out of service, and give it a new status."""
    ledger.run(
        "UPDATE models SET status = ? WHERE community = ? AND stage = ? AND status = 'champion'",
        [status, community, stage],
    )


def _reinstate_latest_retired(ledger: Ledger, community: str, stage: Stage) -> None:
    ledger.run(
        """UPDATE models SET status = 'champion' WHERE name = (
               SELECT name FROM models
               WHERE community = ? AND stage = ? AND status = 'retired' AND artefact NOTNULL
               ORDER BY version DESC LIMIT 1)""",
        [community, stage],
    )
