"""`updraft models` and `updraft train`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import AsJson, Communities, ConfigPath, DataDir, print_json
from pipeline.errors import UpdraftError
from pipeline.names import match_community

if TYPE_CHECKING:
    from pipeline.ledger.registry import ModelCard

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="NAME", help="Show the cards of these models, side by side."),
]
Rollback = Annotated[str, typer.Option(metavar="NAME", help="Put this retired model back in service.")]


def models(
    names: Names = None,
    rollback: Rollback = "",
    communities: Communities = None,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """List the models, compare some, or roll back to one."""
    from bot.config.root import load_config
    from pipeline.ledger import Ledger, registry

    with Ledger(load_config(config_path, data_dir).data_dir, create=False) as ledger:
        if rollback:
            cards = [registry.reinstate(ledger, rollback)]
        elif names:
            cards = [registry.card_of(ledger, name) for name in names]
        else:
            cards = [card for card in registry.cards(ledger) if _chosen(card.community, communities)]
    if as_json:
        print_json({"models": cards})
    elif names:
        _compare(cards)
    elif cards:
        _list(cards)
    else:
        typer.echo(f"No model has been trained {'for that community' if communities else 'yet'}.")


def train(
    communities: Communities = None,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Train challengers now. A running daemon takes up those that earn their place."""
    import time

    from bot.config.root import load_config
    from bot.logs import configure_logging
    from pipeline.items import STAGES
    from pipeline.ledger import Ledger, items
    from pipeline.ledger.registry import TrainingJob
    from pipeline.models import training
    from pipeline.models.fitting import TooFewExamplesError

    config = load_config(config_path, data_dir)
    configure_logging("warning")
    cards, skipped = [], []
    with Ledger(config.data_dir, create=False) as ledger:
        chosen = [name for name in items.communities(ledger) if _chosen(name, communities)]
        if not chosen:
            raise UpdraftError(
                f"The ledger holds no items{' of that community' if communities else ''} to train on."
            )
        for job in (TrainingJob(name, stage, time.time(), "request") for name in chosen for stage in STAGES):
            try:
                cards.append(training.train(ledger, job, config.forecast))
            except TooFewExamplesError as reason:
                skipped.append(str(reason))
                typer.echo(f"Skipped: {reason}", err=True)
    if as_json:
        print_json({"models": cards, "skipped": skipped})
    elif cards:
        _list(cards)


def _chosen(community: str, communities: list[str] | None) -> bool:
    return not communities or community in {match_community(name, [community]) for name in communities}


def _day(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d}" if at else "-"


def _list(cards: "list[ModelCard]") -> None:
    from bot.cli.scorecard import figure, show

    show(
        ["Model", "Trained", "Why", "Status", "Examples", "Trial AUC"],
        [
            [
                card.name,
                _day(card.trained_at),
                card.cause,
                card.status,
                f"{card.rows:,}",
                figure(card.trials[0].auc if card.trials else None),
            ]
            for card in cards
        ],
    )
    typer.echo("\nChampions are in service. `updraft models NAME` gives a model's trial.")


def _compare(cards: "list[ModelCard]") -> None:
    from bot.cli.scorecard import figure, show

    def lines(card: "ModelCard") -> dict[str, str]:
        found = {
            "Status": card.status,
            "Verdict": card.note,
            "Trained": f"{_day(card.trained_at)} ({card.cause})",
            "Learned from": card.recipe,
            "Examples": f"{card.rows:,}",
            "Period": f"{_day(card.first)} to {_day(card.through)}",
            "Trial examples": f"{card.trial_rows:,}",
        }
        for place, trial in enumerate(card.trials):
            who = "Trial" if place == 0 else "Fixed guess" if trial is card.trials[-1] else "Champion then"
            found[f"{who}: AUC"] = figure(trial.auc)
            found[f"{who}: average precision"] = figure(trial.average_precision)
            found[f"{who}: Brier score"] = figure(trial.brier)
        return found

    columns = [lines(card) for card in cards]
    labels = dict.fromkeys(label for column in sorted(columns, key=len, reverse=True) for label in column)
    show(
        ["", *(card.name for card in cards)],
        [[label, *(column.get(label, "-") for column in columns)] for label in labels],
    )
