"""Stopping cleanly: on a signal, and when a task is cancelled."""

import asyncio
import signal
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any

Worker = Callable[[], Coroutine[Any, Any, None]]

_CANCEL_AGAIN_S = 0.1


def run_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """Run the work until it ends, or SIGINT or SIGTERM cancels it. A second signal interrupts its cleanup."""

    async def main() -> None:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(main())


async def run_together(workers: Iterable[Worker]) -> None:
    """Run the workers concurrently. If one raises, cancel the rest and raise an ExceptionGroup."""
    async with asyncio.TaskGroup() as group:
        for worker in workers:
            group.create_task(_run_cancellable(worker))


async def _run_cancellable(worker: Worker) -> None:
    """Run the worker, and when cancelled, go on cancelling it until it has ended.

    redis-py sends through `asyncio.wait_for`, which in Python 3.11 drops a cancellation that comes just
    as the send ends. A worker would then outlive its task group, which would wait for it for ever.
    """
    task = asyncio.create_task(worker())
    try:
        await asyncio.shield(task)
    finally:
        while not task.done():
            task.cancel()
            await asyncio.wait([task], timeout=_CANCEL_AGAIN_S)
        if not task.cancelled():
            task.exception()  # Or asyncio would log an error raised while stopping as never retrieved.
