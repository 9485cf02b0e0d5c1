import asyncio
import time
from types import SimpleNamespace

import pytest

from bot.config.root import Config
from bot.daemon.health import Heartbeat, beat, health_report
from bot.daemon.metrics import exposition
from bot.demo.simulation import simulate
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.ledger import faults
from pipeline.queue import connect
from tests.support.daemon import ALWAYS, CONSENT, NO_ENCODER, run_due_jobs, shown_post, until


async def state_after(simulation, ledger, minutes):
    for _ in range(minutes):
        await simulation.advance(MINUTE)
    now = simulation.clock.now()
    await until(lambda: health_report(ledger, now).heartbeat.at == now)
    return health_report(ledger, now).state


async def test_quiet_is_told_from_partly_broken_broken_dead_and_stopped(
    daemon, sandbox, ledger, clock, monkeypatch
):
    assert health_report(ledger, clock.now()).state == "stopped"
    async with daemon() as simulation:
        assert await state_after(simulation, ledger, 20) == "ok"  # Nothing at all was posted.
        with monkeypatch.context() as patch:
            later = time.time() + HOUR
            patch.setattr("time.time", lambda: later)
            assert health_report(ledger, clock.now() + HOUR).why == "no heartbeat for 60 minutes"
        sandbox.faults.set_access("other", "banned")
        assert await state_after(simulation, ledger, 1) == "degraded"
        assert "other" not in health_report(ledger, clock.now()).why
        sandbox.faults.outage()
        assert await state_after(simulation, ledger, 2) == "broken"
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


async def test_an_unreachable_forum_is_broken_within_a_minute(daemon, sandbox, ledger, clock):
    async with daemon() as simulation:
        sandbox.faults.outage()
        for _ in range(6):
            await simulation.advance(10)
        assert health_report(ledger, clock.now()).why == "halted by a fault in: connection"


async def test_a_ledger_that_cannot_be_written_is_named_at_the_next_heartbeat(daemon, ledger, clock):
    async with daemon() as simulation:
        await simulation.advance(HOUR)
        daemons_ledger = simulation.daemon.context.ledger
        daemons_ledger.run("PRAGMA query_only = ON")
        await simulation.advance(10)
        report = health_report(ledger, clock.now())
        assert (report.state, report.why) == ("broken", "halted, because the ledger cannot be written")
        assert "readonly" in report.faults[0].why
        daemons_ledger.run("PRAGMA query_only = OFF")
        assert await state_after(simulation, ledger, 2) == "ok"


def test_another_process_finds_an_unwritable_ledger_once_a_heartbeat_is_late(ledger):
    beat(ledger, Heartbeat(at=0, started_at=0, quota=0, quota_left=0))
    assert health_report(ledger, 30, probe=True).state == "ok"
    ledger.run("VACUUM")
    ledger.run(f"PRAGMA max_page_count = {ledger.value('PRAGMA page_count')}")  # As on a full disk.
    assert health_report(ledger, 5, probe=True).state == "ok"
    assert health_report(ledger, 30, probe=True).why == "halted, because the ledger cannot be written"


async def test_a_simulated_clock_that_jumps_ahead_of_the_heartbeat_is_healthy(daemon, ledger, clock):
    async with daemon() as simulation:
        await simulation.advance(MINUTE)
        assert health_report(ledger, clock.now() + 4 * HOUR).state == "ok"


@pytest.mark.usefixtures("trained")
@pytest.mark.parametrize("ahead_s", [2 * HOUR, -2 * HOUR])
async def test_a_wrong_host_clock_is_named_and_does_not_silence_the_bot(
    sandbox, clock, ledger, data_dir, ahead_s
):
    host_clock = SimpleNamespace(now=lambda: clock.now() + ahead_s, sleep=clock.sleep, advance=clock.advance)
    config = Config(
        data_dir=data_dir, forecast=NO_ENCODER, subreddits={"sandbox": CONSENT | {"flair": ALWAYS}}
    )
    async with connect() as queue, simulate(config, sandbox, queue, host_clock) as simulation:
        post = shown_post(sandbox)
        await simulation.advance(MINUTE)
        assert [flair.name for flair in sandbox.flairs] == [post]
        assert "120 minutes" in faults.current(ledger)["clock"]
        assert health_report(ledger, host_clock.now()).state == "degraded"
        ahead_s = 0  # The operator sets the clock.
        for _ in range(2):
            await simulation.advance(MINUTE)
        assert not faults.current(ledger)


async def test_one_failed_action_shows_in_the_metrics(daemon, sandbox, trained, ledger, clock):
    sandbox.faults.withdraw_permission("sandbox", "flair")
    shown_post(sandbox)
    async with daemon(flair=ALWAYS):
        line = b'updraft_failed_actions{channel="flair",community="sandbox"} 1.0'
        assert line in exposition(ledger, clock.now())
        assert line not in exposition(ledger, clock.now() + DAY)
