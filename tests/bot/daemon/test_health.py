import asyncio

from bot.daemon.health import health_report
from pipeline.clock import HOUR, MINUTE
from pipeline.ledger import faults
from tests.support.daemon import run_due_jobs, until


async def state_after(simulation, ledger, minutes):
    for _ in range(minutes):
        await simulation.advance(MINUTE)
    now = simulation.clock.now()
    await until(lambda: health_report(ledger, now).heartbeat.at == now)
    return health_report(ledger, now).state


async def test_quiet_is_told_from_partly_broken_broken_dead_and_stopped(daemon, sandbox, ledger, clock):
    assert health_report(ledger, clock.now()).state == "stopped"
    async with daemon() as simulation:
        assert await state_after(simulation, ledger, 20) == "ok"  # Nothing at all was posted.
        assert health_report(ledger, clock.now() + HOUR).why == "no heartbeat for 60 minutes"
        sandbox.faults.set_access("other", "banned")
        assert await state_after(simulation, ledger, 1) == "degraded"
        assert "other" not in health_report(ledger, clock.now()).why
        sandbox.faults.outage()
        assert await state_after(simulation, ledger, 17) == "broken"
        sandbox.faults.clear()
        sandbox.faults.set_access("other", "public")
        assert await state_after(simulation, ledger, 6) == "ok"
    assert health_report(ledger, clock.now()).state == "stopped"


async def test_a_stream_that_does_not_move_is_broken_though_every_listing_is_read(
    daemon, sandbox, ledger, clock, monkeypatch
):
    async def hang(*_):
        await asyncio.Future()

    async with daemon() as simulation:
        monkeypatch.setattr("bot.daemon.due_times.schedule", hang)
        sandbox.people.post("sandbox")
        while "queue" not in faults.current(ledger):
            clock.advance(MINUTE)
            await run_due_jobs(simulation.daemon)
        assert health_report(ledger, clock.now()).state == "broken"
