import asyncio

import pytest
from redis.exceptions import RedisError

from pipeline.errors import UpdraftError
from pipeline.items import Item, Reading
from pipeline.queue import DueSetLostError, EventBatch, LeaseLostError, connect, server_problems
from tests.support.redis_server import RedisServer


@pytest.fixture(params=["embedded", "redis"])
async def queue(request):
    url = request.getfixturevalue("redis_server").url if request.param == "redis" else ""
    async with connect(url) as queue:
        await queue.open()
        yield queue


async def test_a_batch_arrives_as_it_was_sent(queue):
    batch = EventBatch(
        [Item("t3_a", "reddit", "sandbox", "post", 1.5, title="naïve 🎉")], [Reading("t3_b", 600, None, 2)]
    )
    await queue.events.add(batch)
    (got,) = await anext(queue.events.consume())
    assert (list(got.items), list(got.readings)) == (batch.items, batch.readings)


async def test_an_unreadable_message_is_dropped_and_the_rest_pass(queue):
    await queue.actions.add("not an id")
    await queue.actions.add(2)
    assert await anext(queue.actions.consume()) == [2]


async def test_unfinished_messages_come_again_before_new_ones(queue):
    await queue.actions.add(1)
    assert await anext(queue.actions.consume()) == [1]
    await queue.actions.add(2)
    await queue.open()
    reader = queue.actions.consume()
    assert [await anext(reader), await anext(reader)] == [[1], [2]]


async def test_a_finished_message_is_gone_and_a_waiting_reader_wakes_for_the_next(queue):
    reader = queue.actions.consume()
    await queue.actions.add(1)
    await anext(reader)
    waiting = asyncio.ensure_future(anext(reader))
    while await queue.actions.depth():  # noqa: ASYNC110 (Redis sends no event)
        await asyncio.sleep(0.001)
    assert not waiting.done()
    await queue.actions.add(2)
    assert await waiting == [2]


async def test_a_due_set_gives_the_earliest_names_until_they_are_removed_or_put_off(queue):
    await queue.to_settle("reddit").put({"c": 30, "a": 10, "b": 20, "d": 40})
    assert await queue.to_settle("reddit").due(30, limit=2) == ["a", "b"]
    await queue.to_settle("reddit").remove(["a"])
    await queue.to_settle("reddit").put({"b": 99})
    assert await queue.to_settle("reddit").due(30, limit=9) == ["c"]
    assert await queue.depths(["reddit", "piefed.example"]) == {
        "events": 0,
        "actions": 0,
        "to_read": 0,
        "to_settle": 3,
    }


async def test_a_lease_has_one_owner_who_alone_can_retake_or_release_it(queue):
    first, second = queue.lease("first", 60), queue.lease("second", 60)
    assert await first.take()
    await second.release()
    assert not await second.take()
    assert await queue.lease("first", 60).take()
    await first.release()
    assert await second.take()


async def test_a_lease_that_is_not_renewed_passes_on_and_its_owner_finds_out(queue):
    first = queue.lease("first", 0.01)
    await first.take()
    await asyncio.sleep(0.05)
    assert await queue.lease("second", 60).take()
    with pytest.raises(LeaseLostError):
        await first.keep()


async def test_a_reader_learns_that_the_queue_was_erased(queue):
    await queue.erase()
    with pytest.raises(RedisError):
        await anext(queue.events.consume())


async def test_a_scrub_drops_a_batch_that_has_lain_unread_for_a_day(redis_server):
    async with connect(redis_server.url) as queue:
        with redis_server.client() as client:
            client.xadd(queue.events.key, {"m": "old text"}, id="1-1")
        await queue.events.add(EventBatch())
        await queue.scrub()
        assert await queue.events.depth() == 1


async def test_options_in_the_url_cannot_change_the_shape_of_replies(redis_server):
    async with connect(f"{redis_server.url}?protocol=3&decode_responses=true") as queue:
        await queue.open()
        await queue.actions.add(7)
        assert await anext(queue.actions.consume()) == [7]


async def test_a_malformed_url_is_refused_without_being_repeated():
    with pytest.raises(UpdraftError, match="malformed") as caught:
        await connect("rdis://:hunter2@127.0.0.1").__aenter__()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("tail", ["/0?timeuot=5", "/one"])
async def test_a_url_with_an_unknown_option_or_database_is_refused(tail):
    with pytest.raises(UpdraftError, match="malformed"):
        async with connect(f"redis://127.0.0.1:6379{tail}"):  # Nothing connects before the first use.
            pass


async def test_a_due_set_that_redis_has_dropped_is_noticed_even_after_it_is_added_to(redis_server):
    async with connect(redis_server.url) as queue:
        await queue.open(["reddit"])
        due_set = queue.to_settle("reddit")
        await due_set.require_intact()
        with redis_server.client() as client:
            client.delete(due_set.key)
        await due_set.put({"a": 1})
        with pytest.raises(DueSetLostError):
            await due_set.require_intact()


async def test_a_server_that_evicts_or_will_not_rewrite_its_file_is_unfit(redis_server):
    assert await server_problems(redis_server.url) == []
    with redis_server.client() as client:
        client.config_set("maxmemory-policy", "allkeys-lru")
        client.execute_command("ACL", "SETUSER", "default", "-bgrewriteaof")
    evicting, not_rewriting = await server_problems(redis_server.url)
    assert "allkeys-lru" in evicting
    assert "BGREWRITEAOF" in not_rewriting


@pytest.mark.parametrize("database", [0, 1])
async def test_a_cluster_is_named_as_one(tmp_path, database):
    with RedisServer(tmp_path, cluster=True) as server:
        (problem,) = await server_problems(f"redis://127.0.0.1:{server.port}/{database}")
    assert "cluster mode" in problem
