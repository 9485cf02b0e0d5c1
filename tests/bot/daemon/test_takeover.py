import asyncio
import shutil

import pytest

from pipeline.clock import MINUTE
from pipeline.items import Item
from pipeline.ledger import Ledger, faults, items
from pipeline.ledger.thresholds import Threshold
from pipeline.queue import EventBatch, connect
from tests.support.daemon import until


@pytest.fixture
def alerting(daemon, trained, redis_server, monkeypatch):
    """A daemon that sends modmail about every post."""
    monkeypatch.setattr("bot.daemon.lock._RETRY_S", 0.01)
    monkeypatch.setattr("bot.daemon.thresholds.current_threshold", lambda *_: Threshold("set", "", 0))
    return lambda **more: daemon(redis_url=redis_server.url, breakout={"send_to": "modmail"}, **more)


def alerted(sandbox):
    return sorted(f"t3_{mail.subject.split('(')[-1][:-1]}" for mail in sandbox.modmail)


@pytest.mark.parametrize("flushed", [False, True])
async def test_a_daemon_with_another_ledger_takes_over_and_repeats_no_alert(
    alerting, sandbox, data_dir, tmp_path, redis_server, monkeypatch, flushed
):
    async def stand_by():
        async with alerting(folder=tmp_path / "copy") as second:
            second.clock.advance(1)
            posts.append(sandbox.people.post("sandbox"))
            await second.advance(MINUTE)

    async with alerting():  # Finds the thresholds.
        pass
    shutil.copytree(data_dir, tmp_path / "copy")
    with Ledger(tmp_path / "copy") as copy:
        async with alerting() as first:
            standby = asyncio.create_task(stand_by())
            await until(lambda: "lease" in faults.current(copy))
            posts = [sandbox.people.post("sandbox")]
            await first.advance(MINUTE)
            assert alerted(sandbox) == posts
            if flushed:  # Then only the flush frees the lease.
                monkeypatch.setattr("pipeline.queue.Lease.release", lambda _: asyncio.sleep(0))
        if flushed:
            redis_server.flush()
        await standby
        assert items.known(copy, posts) == set(posts)
    assert alerted(sandbox) == sorted(posts)


async def test_an_alert_that_was_open_when_the_ledger_was_copied_goes_out_once(
    alerting, sandbox, data_dir, tmp_path
):
    async with alerting() as first:
        await first.daemon.workers.dispatcher.finish(0)
        post = sandbox.people.post("sandbox")
        await first.advance(MINUTE)
    assert not alerted(sandbox)
    shutil.copytree(data_dir, tmp_path / "copy")
    for folder in (data_dir, tmp_path / "copy"):
        async with alerting(folder=folder) as simulation:
            await simulation.advance(2 * MINUTE)
    assert alerted(sandbox) == [post]


async def test_what_another_ledger_left_in_the_queue_is_not_taken(alerting, ledger, tmp_path, redis_server):
    async with alerting(folder=tmp_path / "unrelated") as other:
        now = other.clock.now()
    async with connect(redis_server.url) as queue:
        await queue.events.add(EventBatch(items=[Item("t3_theirs", "reddit", "unrelated", "post", now)]))
    async with alerting():
        assert not items.known(ledger, ["t3_theirs"])


async def test_a_restart_on_the_same_ledger_still_alerts_on_what_was_posted_meanwhile(alerting, sandbox):
    async with alerting():
        pass
    post = sandbox.people.post("sandbox")
    sandbox.clock.advance(MINUTE)
    async with alerting():
        assert alerted(sandbox) == [post]


async def test_a_standby_with_another_ledger_stays_silent_until_a_moderator_resumes_it(
    alerting, sandbox, data_dir, tmp_path
):
    shutil.copytree(data_dir, tmp_path / "copy")
    async with alerting(names=["sandbox"], commands=True) as first:
        sandbox.people.message("pause")
        await first.advance(MINUTE)
    async with alerting(names=["sandbox"], commands=True, folder=tmp_path / "copy") as second:
        posts = []
        for message in ("hello", "resume"):
            sandbox.people.message(message)
            await second.advance(MINUTE)
            posts.append(sandbox.people.post("sandbox"))
            await second.advance(MINUTE)
    assert alerted(sandbox) == posts[1:]
