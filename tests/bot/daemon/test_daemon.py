import asyncio
import multiprocessing
from contextlib import suppress

import pytest
from pydantic import SecretStr

from bot.config.root import Config
from bot.config.secrets import Secrets
from bot.daemon.app import connected
from bot.daemon.health import health_report
from bot.daemon.lock import lock_directory
from bot.daemon.shutdown import run_together
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.generated import generate
from pipeline.ledger import faults, items, trainings
from pipeline.ledger.tally import tally
from pipeline.queue import connect
from tests.support.daemon import ALWAYS, NO_ENCODER, shown_post, until


@pytest.fixture(autouse=True)
def _quick_reconnects(monkeypatch):
    monkeypatch.setattr("bot.daemon.app._RESTART_DELAY_S", 0.05)
    monkeypatch.setattr("bot.daemon.lock._RETRY_S", 0.05)


@pytest.mark.parametrize("mishap", ["flush", "restart"])
async def test_all_that_redis_held_is_rebuilt(daemon, sandbox, trained, ledger, redis_server, mishap):
    before, settled = shown_post(sandbox), tally(ledger).settled
    sandbox.faults.inject("error", "/api/flair")
    async with daemon(redis_url=redis_server.url, flair=ALWAYS) as simulation:
        workers = simulation.daemon.workers
        getattr(redis_server, mishap)()
        after = shown_post(sandbox)
        await until(lambda: simulation.daemon.workers is not workers)
        await simulation.advance(2 * MINUTE)
        await simulation.advance(DAY)
    assert sorted(flair.name for flair in sandbox.flairs) == sorted([before, after])
    assert (tally(ledger).settled, faults.current(ledger)) == (settled + 2, {})


async def test_a_due_set_that_redis_evicts_is_rebuilt_and_named(daemon, sandbox, ledger, redis_server):
    sandbox.people.post("sandbox")
    async with daemon(redis_url=redis_server.url) as simulation:
        with redis_server.client() as client:
            assert client.delete("updraft:to_settle:reddit")
        await simulation.advance(MINUTE)
        await until(lambda: "redis data" in faults.current(ledger))
        await simulation.advance(DAY)
    assert (tally(ledger).settled, faults.current(ledger)) == (1, {})


async def test_a_retry_is_queued_once_while_other_work_is_under_way(daemon, sandbox, trained, clock):
    retried = shown_post(sandbox)
    sandbox.faults.inject("error", "/api/flair")
    async with daemon(flair=ALWAYS) as simulation:
        stream, dispatcher = simulation.daemon.context.queue.actions, simulation.daemon.workers.dispatcher
        sandbox.faults.inject("hang", "/api/flair")
        shown_post(sandbox)
        clock.advance(MINUTE / 2)
        await until(lambda: sandbox.faults.counts["hang"])
        clock.advance(MINUTE)
        for _ in range(3):
            await dispatcher.requeue()
        assert await stream.depth() == 1  # The retry, once. The write that hangs is already in hand.
        sandbox.faults.clear()
        await simulation.advance(0)
        assert retried in [flair.name for flair in sandbox.flairs]


async def test_a_batch_lost_with_redis_is_fetched_again(daemon, sandbox, ledger, monkeypatch):
    async def lose(batch):
        pass

    async with daemon() as simulation:
        with monkeypatch.context() as patch:
            patch.setattr(simulation.daemon.context.queue.events, "add", lose)
            lost = {sandbox.people.post("sandbox") for _ in range(30)}
            await simulation.advance(MINUTE)
            rate = simulation.daemon.feeds[0].items_per_s
            await simulation.advance(MINUTE)
            assert simulation.daemon.feeds[0].items_per_s < rate / 2  # They are not counted again.
        assert not items.known(ledger, lost)
        await simulation.advance(MINUTE)
    assert items.known(ledger, lost) == lost


async def test_the_daemon_waits_for_redis_and_then_for_the_lease(daemon, sandbox, ledger, redis_server):
    post = sandbox.people.post("sandbox")
    async with connect(redis_server.url) as queue:
        await queue.lease("another daemon", 600).take()
    redis_server.stop()

    async def start_and_stop():
        async with daemon(redis_url=redis_server.url):
            pass

    waiting = asyncio.create_task(start_and_stop())
    await until(lambda: "redis" in faults.current(ledger))
    redis_server.start()
    await until(lambda: "lease" in faults.current(ledger))
    assert not items.known(ledger, [post])
    redis_server.flush()
    await waiting
    assert items.known(ledger, [post])
    with redis_server.client() as client:
        assert not client.exists("updraft:lease")


async def test_a_second_daemon_on_one_directory_waits_and_then_inherits_the_name(tmp_path):
    async def name():
        async with lock_directory(tmp_path) as owner:
            return owner

    async with lock_directory(tmp_path) as first:
        second = asyncio.create_task(name())
        await asyncio.sleep(0.05)
        assert not second.done()
    assert await second == first


@pytest.mark.parametrize(
    ("job", "work"),
    [("retention", "pipeline.retention.expire"), ("training", "pipeline.models.schedule.trainings_due")],
)
async def test_a_job_that_raises_is_named_and_the_rest_carry_on(
    daemon, sandbox, ledger, monkeypatch, job, work
):
    async with daemon() as simulation:
        with monkeypatch.context() as patch:
            patch.setattr(work, lambda *_: 1 / 0)
            post = sandbox.people.post("sandbox")
            await simulation.advance(HOUR)
        assert items.known(ledger, [post])
        assert faults.current(ledger) == {job: "ZeroDivisionError, see the log"}
        await simulation.advance(HOUR)
        assert not faults.current(ledger)


async def test_a_worker_that_cannot_go_on_stops_the_daemon_and_says_why(daemon, sandbox, ledger, monkeypatch):
    def refuse(*_):
        raise UpdraftError("This model needs a newer Updraft.")

    async def carry_on():
        async with daemon() as simulation:
            monkeypatch.setattr(Engine, "forecast", refuse)
            sandbox.people.post("sandbox")
            await simulation.advance(MINUTE)

    with pytest.raises(UpdraftError, match="newer"):
        await carry_on()
    assert faults.current(ledger) == {"daemon": "This model needs a newer Updraft."}


async def test_a_worker_that_misses_its_cancellation_still_ends():
    async def deaf_once():
        with suppress(asyncio.CancelledError):
            started.set()
            await asyncio.Future()
        await asyncio.Future()

    started = asyncio.Event()
    task = asyncio.create_task(run_together([deaf_once]))
    await started.wait()
    task.cancel()
    await until(task.cancelled)


async def test_damaged_weights_are_learned_again(daemon, sandbox, trained, ledger):
    assert ledger.run("UPDATE weights SET arrays = substr(arrays, 1, 5000)")
    forecast = tally(ledger).forecast
    sandbox.people.post("sandbox")
    async with daemon():
        assert tally(ledger).forecast == forecast + 1


@pytest.fixture
def rejected(sandbox, clock, data_dir, monkeypatch):
    """What `updraft run` starts, with a wrong password."""

    def start(*, terminal):
        monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
        config = Config(
            data_dir=data_dir,
            forecast=NO_ENCODER,
            reddit={"sandbox_url": sandbox.url},
            subreddits={"sandbox": {}},
        )
        account = {"client_secret": SecretStr(sandbox.client_secret), "password": SecretStr("mistyped")}
        secrets = Secrets.model_construct(client_id=sandbox.client_id, username=sandbox.username, **account)
        return connected(config, secrets, clock)

    return start


async def test_at_a_terminal_wrong_credentials_stop_the_start_with_a_plain_message(rejected):
    with pytest.raises(UpdraftError, match="rejects the credentials"):
        async with rejected(terminal=True):
            await asyncio.Future()


async def test_unattended_they_are_a_fault_and_are_tried_every_five_minutes(
    rejected, sandbox, ledger, clock, monkeypatch
):
    async with rejected(terminal=False) as daemon:
        await until(lambda: "sign-in" in faults.current(ledger))
        assert "Check the UPDRAFT_* secrets" in faults.current(ledger)["sign-in"]
        assert health_report(ledger, clock.now()).state == "broken"
        monkeypatch.setattr("bot.forums.reddit.sandbox.oauth.PASSWORD", "mistyped")
        await until(lambda: clock.advance(10) or daemon.forums[0].signed_in.is_set())
        assert "sign-in" not in faults.current(ledger)
    first, second = (request.at for request in sandbox.requests if "access_token" in request.path)
    assert second - first >= 5 * MINUTE


async def test_a_crashed_trainer_is_recorded_and_a_later_model_takes_over_live(
    daemon, sandbox, ledger, clock
):
    sandbox.add(generate(days=14, posts_per_day=300, comments_per_post=0, start=clock.now()))
    others = set(multiprocessing.active_children())  # Such as joblib's, which outlive their tests.
    async with daemon(names=["sandbox"]) as simulation:
        while not simulation.daemon.trainer.is_training:
            await simulation.advance(8 * HOUR)
        await until(lambda: set(multiprocessing.active_children()) - others)
        (process,) = set(multiprocessing.active_children()) - others
        process.kill()
        await simulation.finish_training()
        assert list(faults.current(ledger)) == ["r/sandbox post training"]
        assert tally(ledger).forecast == 0
        for _ in range(21):
            await simulation.advance(8 * HOUR)
            await simulation.finish_training()
            if tally(ledger).forecast:
                break
    assert trainings.listed(ledger)[0].status == "failed"
    assert tally(ledger).forecast > 0
    assert not faults.current(ledger)
