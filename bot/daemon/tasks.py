"""Tasks that end when they are cancelled."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

_AGAIN_S = 0.1


async def firmly(work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run the work, and when cancelled, go on cancelling it until it has ended.

    redis-py sends through `asyncio.wait_for`, which in Python 3.11 drops a cancellation that comes just
    as the send ends. A worker would then outlive its task group, which would wait for it for ever.
    """
    task = asyncio.create_task(work())
    try:
        await asyncio.shield(task)
    finally:
        while not task.done():
            task.cancel()
            await asyncio.wait([task], timeout=_AGAIN_S)
