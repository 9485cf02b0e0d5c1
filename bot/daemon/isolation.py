"""Keeping one bad item from holding up the rest, and giving it another try."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import structlog

from bot.daemon.context import Context
from pipeline.errors import UpdraftError
from pipeline.items import Item, Reading
from pipeline.ledger import intake, items
from pipeline.ledger.connection import is_outage

log = structlog.get_logger()

Event = TypeVar("Event", bound=Item | Reading)
T = TypeVar("T")


def isolated(
    context: Context, step: intake.Step, work: Callable[[Sequence[Event]], list[T]], events: Sequence[Event]
) -> list[T]:
    """Do the work in one transaction. A batch that raises is halved until the culprit stands alone."""
    if not events:
        return []
    try:
        with context.engine.transaction():
            results = work(events)
    except Exception as error:
        if is_outage(error) or isinstance(error, UpdraftError):
            raise  # A full disk, or a model from a newer Updraft, is no item's fault.
        if half := len(events) // 2:
            return isolated(context, step, work, events[:half]) + isolated(context, step, work, events[half:])
        log.exception("item.set_aside", item=events[0].name, step=step)
        _set_aside(context, step, events[0], error)
        return []
    context.health.recover(f"{step} step")
    return results


def _set_aside(context: Context, step: intake.Step, event: Item | Reading, error: Exception) -> None:
    item = event if isinstance(event, Item) else items.find(context.ledger, [event.name]).get(event.name)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    why = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    if item:
        letter = intake.DeadLetter(item.name, item.community, step, context.clock.now(), why)
        intake.set_aside(context.ledger, letter)
    context.health.fail(f"{step} step", f"items are being set aside ({why})")
