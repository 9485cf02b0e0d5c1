"""The demo's live view on stderr. Off a terminal it is a line for each training and each tenth."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from bot.daemon.app import Daemon
from bot.demo.scenario import Scenario
from bot.demo.summary import Summary
from bot.terminal import printable
from pipeline.ledger import recent, trainings

_FRAME_S = 0.5
_ROWS = 4
_VERDICTS = {"champion": "now in service", "refused": "not good enough to serve"}


class View:
    def __init__(self, scenario: Scenario, daemon: Daemon, summary: Callable[[], Summary]) -> None:
        self._scenario, self._daemon, self._summary = scenario, daemon, summary
        self._ledger, self._clock = daemon.context.ledger, daemon.context.clock
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._tenths = self._trainings = 0

    @asynccontextmanager
    async def showing(self) -> AsyncIterator[None]:
        # Drawn from the event loop and not from Rich's thread, which may not use the ledger's connection.
        with Live(console=self._console, auto_refresh=False, transient=True) as live:
            async with asyncio.TaskGroup() as group:
                drawing = group.create_task(self._draw(live))
                yield
                drawing.cancel()

    async def _draw(self, live: Live) -> None:
        while True:
            if self._console.is_interactive:
                live.update(self._frame(), refresh=True)
            else:
                self._print_news()
            await asyncio.sleep(_FRAME_S)

    @property
    def _progress(self) -> float:
        return min(
            1, (self._clock.now() - self._scenario.start) / (self._scenario.end - self._scenario.start)
        )

    def _print_news(self) -> None:
        now = _date(self._clock.now())
        for _, verdict in self._verdicts()[self._trainings :]:
            self._console.print(f"{now}  {verdict}", soft_wrap=True)
            self._trainings += 1
        if (tenths := int(10 * self._progress)) > self._tenths:
            self._tenths = tenths
            self._console.print(f"{now}  {counts(self._summary())}", soft_wrap=True)

    def _frame(self) -> RenderableType:
        summary, job = self._summary(), self._daemon.trainer.job
        source = "a generated community" if summary.generated else "your files"
        pace = "fast forward" if self._progress < 1 else "slowing down. Ctrl-C stops"
        verdicts = self._verdicts() + ([(job.now, f"training {job.stage}s…")] if job else [])
        lines = [f"{_date(at)}  {verdict}" for at, verdict in verdicts]
        return Group(
            Text.assemble(("Updraft", "bold"), f" on {source}, in a local stand-in for Reddit"),
            Text(f"{_date(self._clock.now())}  {pace}", "dim"),
            ProgressBar(total=1, completed=self._progress),
            Text(f"\n{counts(summary)}\n{accuracy(summary)}\n"),
            self._newest(),
            self._settled(),
            Text("Training", "bold"),
            Text("\n".join(lines[-3:]) or "Nothing is forecast until enough items have settled."),
        )

    def _newest(self) -> Table:
        table = _table("Just posted", "Bot did")
        for row in recent.forecasts(self._ledger, _ROWS, settled=False):
            table.add_row(Text(printable(row.text)), f"{row.p_popular:.0%}", str(row.expected), row.channels)
        return table

    def _settled(self) -> Table:
        table = _table("Just settled", "Real score")
        for row in recent.forecasts(self._ledger, _ROWS, settled=True):
            right = (row.p_popular >= 0.5) == row.popular
            verdict = Text(f"{row.score}, {'right' if right else 'wrong'}", "green" if right else "red")
            table.add_row(Text(printable(row.text)), f"{row.p_popular:.0%}", str(row.expected), verdict)
        return table

    def _verdicts(self) -> list[tuple[float, str]]:
        return [
            (at, f"model {name} ({cause}): {_VERDICTS.get(status, status)}")
            for at, name, cause, status in trainings.listed(self._ledger)
        ]


def counts(summary: Summary) -> str:
    return (
        f"{summary.ingested:,} read, {summary.forecast:,} forecast, {summary.settled:,} settled, "
        f"{summary.trainings} trainings, {summary.flairs:,} flairs, {summary.replies:,} replies, "
        f"{sum(summary.alerts.values()):,} alerts"
    )


def accuracy(summary: Summary) -> str:
    if not summary.judged:
        return "No forecast has settled yet."
    return (
        f"Right at posting: {summary.right / summary.judged:.0%} of {summary.judged:,}. "
        f"Always saying no: {summary.right_by_always_no / summary.judged:.0%}."
        + (" (Generated data.)" if summary.generated else "")
    )


def _table(first: str, last: str) -> Table:
    return Table(
        Column(first, ratio=1, no_wrap=True),
        Column("Popular?", justify="right"),
        Column("Expected", justify="right"),
        Column(last, justify="right", width=12),
        box=None,
        expand=True,
        pad_edge=False,
    )


def _date(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M}"
