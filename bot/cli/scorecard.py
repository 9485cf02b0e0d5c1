"""Evaluations as tables for the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table

from bot.forums.naming import community_label

if TYPE_CHECKING:
    from pipeline.evaluation import Evaluation

Row = tuple[str, float | None, float | None, int | None]  # A measure, its value, its baseline, the sample.

_SMALL_SAMPLE = 200  # Below this, chance alone moves an AUC by about 0.1, and there are under ten breakouts.
_STAGE_TITLES = {
    "post": "posts, at posting",
    "reading": "posts, later forecasts",
    "comment": "comments, at posting",
}
_KEY = (
    "Popular is the top 25% by score, breakout the top 5%, and buried 0 or less. Busy is the top 5% by "
    "comments. A call is popular at an even chance or better. Files can hold removed items at a score of 1, "
    "which are easy to rank, so AUC is also given without that score. "
    "The baseline guesses without seeing the item. Lower is better for Brier score, "
    "errors, false positives and width; coverage should be near 0.8; for the rest, higher is better."
)


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.3f}" if abs(value) <= 1 else f"{value:,.1f}"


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
    caution = "\nSo few items make every figure rough." if evaluation.popular.n < _SMALL_SAMPLE else ""
    table = Table(
        title=f"{community_label(evaluation.community)}: {_STAGE_TITLES[evaluation.stage]}",
        caption=f"Called popular: {true_yes:,} right, {false_yes:,} wrong.\n"
        f"Called ordinary: {true_no:,} right, {false_no:,} wrong.{caution}",
        title_justify="left",
        caption_justify="left",
        box=SIMPLE_HEAD,
    )
    table.add_column("Measure")
    for heading in ("Updraft", "Baseline", "Sample"):
        table.add_column(heading, justify="right")
    for measure, ours, baseline, n in _rows(evaluation):
        table.add_row(measure, figure(ours), figure(baseline), "-" if n is None else f"{n:,}")
    return table


def _rows(evaluation: "Evaluation") -> Iterator[Row]:
    popular, calls, span = evaluation.popular, evaluation.calls, evaluation.score_range
    rate = popular.base_rate or 0
    for name, chances in (
        ("Popular", popular),
        ("Breakout", evaluation.breakout),
        ("Buried", evaluation.buried),
        ("Busy", evaluation.busy),
    ):
        if chances:
            yield f"{name}: AUC", chances.auc, 0.5, chances.n
            yield f"{name}: average precision", chances.average_precision, chances.base_rate, chances.n
        if chances is popular:
            yield "Popular: AUC without scores of 1", evaluation.auc_without_score_1, 0.5, None
    yield "Popular: Brier score", popular.brier, popular.baseline_brier, popular.n
    yield "Popular: calibration error", popular.calibration_error, None, popular.n
    yield "Calls: accuracy", calls.accuracy, calls.majority_accuracy, calls.n
    # The baseline of these four calls items popular at random, as often as they really are.
    yield "Calls: precision", calls.precision, rate, calls.n
    yield "Calls: recall (true positive rate)", calls.recall, rate, calls.n
    yield "Calls: false positive rate", calls.false_positive_rate, rate, calls.n
    yield "Calls: F1", calls.f1, rate, calls.n
    for name, errors in (("Score", evaluation.score), ("Comments", evaluation.comments)):
        if errors:
            yield f"{name}: Spearman", errors.spearman, 0, errors.n
            yield f"{name}: mean error", errors.mean_error, errors.baseline_mean_error, errors.n
    yield "80% range: coverage", span.coverage, span.baseline_coverage, span.n
    yield "80% range: median width", span.median_width, span.baseline_width, span.n
