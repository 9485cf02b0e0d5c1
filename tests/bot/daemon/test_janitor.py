import pytest

from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.features.keys import keys_for
from pipeline.ledger import faults, items
from pipeline.queue import connect
from tests.support.daemon import run_due_jobs, until


def kept(ledger):
    return {name for (name,) in ledger.rows("SELECT name FROM texts JOIN items ON id = item")}


def has_record(ledger, author):
    (key,) = keys_for(ledger.hash_key, "sandbox", "post", "author", [author]).tolist()
    return bool(ledger.value("SELECT 1 FROM counters WHERE key = ?", [key]))


async def live_for(simulation, hours):
    for _ in range(hours // 3):
        await simulation.advance(3 * HOUR)


@pytest.mark.parametrize("age_h", [3, 30, 75])
async def test_a_deletion_at_any_age_is_found_within_42_hours(daemon, sandbox, trained, ledger, age_h):
    people = sandbox.people
    stays, deleted, removed = (people.post("sandbox", author="stayer") for _ in range(3))
    orphan, private = people.post("sandbox", author="leaver"), people.post("other")
    async with daemon() as simulation:
        await live_for(simulation, age_h)
        assert has_record(ledger, "leaver") == (age_h > 24)
        people.delete(deleted)
        people.remove(removed)
        people.delete_account("leaver")
        sandbox.faults.set_access("other", "private")
        await live_for(simulation, 42)
    assert kept(ledger) & {stays, deleted, removed, orphan, private} == {stays, orphan}
    assert items.find(ledger, [orphan])[orphan].author == ""
    assert (has_record(ledger, "stayer"), has_record(ledger, "leaver")) == (True, False)


async def test_what_cannot_be_checked_in_time_expires_with_its_hashed_terms(daemon, sandbox, ledger):
    post = sandbox.people.post("sandbox")
    async with daemon() as simulation:
        sandbox.faults.outage(path="/api/info")
        await live_for(simulation, 39)
        assert kept(ledger) == {post}
        await live_for(simulation, 3)
        assert not kept(ledger)
        ((terms, keys),) = ledger.rows("SELECT terms, keys FROM pending")
        assert (terms, any(keys)) == (b"", False)
        sandbox.faults.clear()
        await simulation.advance(MINUTE)
    assert ledger.value("SELECT state FROM items") == "late"


async def test_after_downtime_text_is_checked_before_it_is_given_up(daemon, sandbox, ledger, clock):
    stays, deleted = sandbox.people.post("sandbox"), sandbox.people.post("sandbox")
    async with daemon() as simulation:
        await simulation.advance(DAY)
    sandbox.people.delete(deleted)
    clock.advance(5 * DAY)
    sandbox.faults.outage(path="/api/info", for_s=10 * MINUTE)
    async with daemon() as simulation:
        await simulation.advance(10 * MINUTE)
        await live_for(simulation, 3)
    assert kept(ledger) == {stays}


async def test_frequent_restarts_do_not_put_off_what_is_overdue(daemon, sandbox, ledger, clock):
    sandbox.people.post("sandbox")
    async with daemon() as simulation:
        await simulation.advance(DAY)
    clock.advance(DAY)
    sandbox.faults.outage(path="/api/info")
    for expected in (1, 0):
        async with daemon() as simulation:
            await simulation.advance(30 * MINUTE)
        assert len(kept(ledger)) == expected


@pytest.mark.parametrize("fault", ["redis", "lease", "sign-in"])
async def test_purging_goes_on_while_nothing_else_can(daemon, halted, sandbox, ledger, redis_server, fault):
    async def pass_hours(hours):
        await run_due_jobs(waiting)
        sandbox.clock.advance(hours * HOUR)
        await run_due_jobs(waiting)

    stays, deleted = sandbox.people.post("sandbox"), sandbox.people.post("sandbox")
    async with daemon(), connect(redis_server.url) as queue:
        await queue.lease("another daemon", 600).take()
    sandbox.people.delete(deleted)
    if fault == "redis":
        redis_server.stop()
    elif fault == "sign-in":
        sandbox.faults.outage()
    async with halted(redis_url=redis_server.url, retention_days=3) as waiting:
        await until(lambda: fault in faults.current(ledger))
        await until(lambda: fault == "sign-in" or waiting.forums[0].signed_in.is_set())
        await pass_hours(42)
        assert kept(ledger) == (set() if fault == "sign-in" else {stays})
        await pass_hours(31)
        assert kept(ledger) == set()
        assert fault in faults.current(ledger)


async def test_redis_is_scrubbed_as_soon_as_it_is_back_and_the_ledger_meanwhile(
    halted, ledger, clock, redis_server
):
    redis_server.stop()
    async with halted(redis_url=redis_server.url) as waiting:
        await until(lambda: "redis" in faults.current(ledger))
        await run_due_jobs(waiting)
        assert "redis files" in faults.current(ledger)
        assert ledger.value("SELECT value FROM meta WHERE key = 'scrubbed_at'")
        redis_server.start()
        clock.advance(MINUTE)
        await run_due_jobs(waiting)
        assert "redis files" not in faults.current(ledger)
    with redis_server.client() as client:
        assert client.info("persistence")["aof_rewrites"] == 1


async def test_text_that_stays_up_goes_when_the_retention_window_ends(daemon, sandbox, ledger):
    post = sandbox.people.post("sandbox")
    async with daemon() as simulation:
        for _ in range(29):
            await simulation.advance(DAY)
        assert kept(ledger) == {post}
        for _ in range(4):
            await simulation.advance(DAY)
    assert (kept(ledger), ledger.rows("SELECT * FROM rechecks")) == (set(), [])
