import asyncio

from bot.forums.base import Priority
from bot.forums.reddit.budget import Budget


def budget_with(clock, *, remaining, reset_s):
    budget = Budget(clock)
    figures = {"remaining": f"{remaining}.0", "used": str(1000 - remaining), "reset": str(reset_s)}
    budget.observe({f"x-ratelimit-{name}": value for name, value in figures.items()})
    return budget


def test_as_requests_run_short_the_lowest_priority_waits_first(clock):
    def free(remaining):
        budget = budget_with(clock, remaining=remaining, reset_s=300)
        return [priority.name for priority in Priority if not budget.wait_s(priority)]

    assert free(500) == ["ACT", "POLL", "SETTLE", "SPARE", "IDLE"]
    assert free(480) == ["ACT", "POLL", "SETTLE", "SPARE"]
    assert free(450) == ["ACT", "POLL", "SETTLE"]
    assert free(300) == ["ACT", "POLL"]
    assert free(100) == ["ACT"]
    assert free(5) == []


def test_a_spent_quota_returns_when_the_window_resets(clock):
    budget = budget_with(clock, remaining=0, reset_s=100)
    clock.advance(budget.wait_s(Priority.SPARE))
    assert budget.wait_s(Priority.SPARE) == 0


async def test_greedy_callers_use_most_of_the_quota_and_never_exceed_it(reddit, sandbox, clock):
    sandbox.quota.limit = 100
    await reddit.sign_in()

    async def greedy(priority):
        while True:
            await reddit.look_up(["t3_a"], priority)

    callers = [asyncio.create_task(greedy(priority)) for priority in Priority]
    for _ in range(15):
        while reddit.budget.waiting < len(callers):
            assert not any(caller.done() for caller in callers)
            await asyncio.sleep(0.001)
        clock.advance(100)
        await asyncio.sleep(0)
    for caller in callers:
        caller.cancel()
    assert 90 <= sandbox.quota.peak <= 100
