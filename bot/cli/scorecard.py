"""Evaluations as tables for the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table

from bot.forums.naming import community_label

if TYPE_CHECKING:
    from pipeline.evaluation import Evaluation

Row = tuple[str, float | None, float | None, int]

_MOMENTS = {
    "post": "posts, at posting",
    "reading": "posts, at early readings",
    "comment": "comments, at posting",
}
_KEY = (
    "Popular is the top 25% by score, breakout the top 5%, and buried 0 or less. A call is popular at an "
    "even chance or better. The baseline guesses without seeing the item. Lower is better for Brier score, "
    "errors, false positives and width; coverage should be near 0.8; for the rest, higher is better."
)


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.3f}" if abs(value) <= 1 else f"{value:,.1f}"


def show(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    first, *rest = headings
    columns = [Column(heading, overflow="fold") for heading in rest]
    table = Table(
        Column(first, no_wrap=True),
        *columns,
        box=SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False).print(table)


def show_scorecards(evaluations: Sequence["Evaluation"]) -> None:
    console = Console(markup=False, highlight=False)
    for evaluation in evaluations:
        console.print(_scorecard(evaluation), "")
    if evaluations:
        console.print(_KEY, end="\n\n")


def _scorecard(evaluation: "Evaluation") -> Table:
    (true_no, false_yes), (false_no, true_yes) = evaluation.calls.confusion
    table = Table(
        title=f"{community_label(evaluation.community)}: {_MOMENTS[evaluation.stage]}",
        caption=f"Called popular: {true_yes:,} right, {false_yes:,} wrong.\n"
        f"Called ordinary: {true_no:,} right, {false_no:,} wrong.",
        title_justify="left",
        caption_justify="left",
        box=SIMPLE_HEAD,
    )
    table.add_column("Measure")
    for heading in ("Updraft", "Baseline", "Sample"):
        table.add_column(heading, justify="right")
    for measure, ours, baseline, n in _rows(evaluation):
        table.add_row(measure, figure(ours), figure(baseline), f"{n:,}")
    return table


def _rows(evaluation: "Evaluation") -> Iterator[Row]:
    popular, calls, span = evaluation.popular, evaluation.calls, evaluation.score_range
    rate = popular.base_rate or 0
    for name, chances in (
        ("Popular", popular),
        ("Breakout", evaluation.breakout),
        ("Buried", evaluation.buried),
    ):
        if chances:
            yield f"{name}: AUC", chances.auc, 0.5, chances.n
            yield f"{name}: average precision", chances.average_precision, chances.base_rate, chances.n
    yield "Popular: Brier score", popular.brier, popular.baseline_brier, popular.n
    yield "Popular: calibration error", popular.calibration_error, None, popular.n
    yield "Calls: accuracy", calls.accuracy, calls.majority_accuracy, calls.n
    # The baseline of these four calls items popular at random, as often as they really are.
    yield "Calls: precision", calls.precision, rate, calls.n
    yield "Calls: recall (true positive rate)", calls.recall, rate, calls.n
    yield "Calls: false positive rate", calls.false_positive_rate, rate, calls.n
    yield "Calls: F1", calls.f1, rate, calls.n
    for name, amounts in (("Score", evaluation.score), ("Comments", evaluation.comments)):
        if amounts:
            yield f"{name}: Spearman", amounts.spearman, 0, amounts.n
            yield f"{name}: mean error", amounts.mean_error, amounts.baseline_mean_error, amounts.n
    yield "80% range: coverage", span.coverage, span.baseline_coverage, span.n
    yield "80% range: median width", span.median_width, span.baseline_width, span.n
