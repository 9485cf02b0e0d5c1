"""The work queue: Redis Streams, due sets and a lease, on a real Redis or an embedded one.

Nothing here is the only copy of anything. After any RedisError, open the queue again and refill it
from the ledger.
"""

import asyncio
import math
import sys
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar
from urllib.parse import urlsplit

import msgspec
import structlog
from burner_redis import BurnerRedis
from redis.asyncio import ConnectionPool, Redis
from redis.asyncio.connection import parse_url
from redis.exceptions import RedisError, ResponseError

from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.items import Item, Reading

log = structlog.get_logger()

T = TypeVar("T")
Client = Any  # Redis or BurnerRedis, which share their methods but no base class.

_GROUP = "updraft"
_CONSUMER = "holder"  # Only the lease's holder reads, so under one name it inherits unfinished entries.
_BLOCK_MS = 2000  # Well below redis-py's socket timeout of 5 s.
_ENTRIES_PER_READ = 16
_CLUSTER_PROBLEM = "Redis runs in cluster mode, which Updraft cannot use. Give it a single Redis server."
_SENTINEL = ""  # A member of every due set that is never due. If it is missing, Redis has dropped the set.


class EventBatch(msgspec.Struct, frozen=True):
    """What one poll or re-read found. It is one stream entry, so it arrives whole or not at all."""

    items: Sequence[Item] = ()
    readings: Sequence[Reading] = ()


class Stream(Generic[T]):
    """Messages that are delivered at least once, in order."""

    def __init__(self, client: Client, key: str, message: type[T]) -> None:
        self._client, self.key = client, key
        self._decoder = msgspec.msgpack.Decoder(message)
        self.finished = 0  # Messages, by this process.

    async def open(self) -> None:
        try:
            await self._client.xgroup_create(self.key, _GROUP, id="0", mkstream=True)
        except ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise

    async def add(self, message: T) -> None:
        await self._client.xadd(self.key, {"m": msgspec.msgpack.encode(message)})

    async def depth(self) -> int:
        """Return how many messages are waiting or being worked on."""
        return int(await self._client.xlen(self.key))

    async def consume(self) -> AsyncIterator[list[T]]:
        """Yield lists of messages for ever. Each is acknowledged when the caller asks for the next."""
        position = "0"  # First what an earlier reader took and never finished.
        while True:
            block_ms = _BLOCK_MS if position == ">" else None  # The embedded client would wait at "0" too.
            reply = await self._client.xreadgroup(
                _GROUP, _CONSUMER, {self.key: position}, count=_ENTRIES_PER_READ, block=block_ms
            )
            if not (entries := reply[0][1] if reply else []):
                position = ">"
                continue
            yield list(self._readable(entries))
            ids = [entry for entry, _ in entries]
            # Deleted as well as acknowledged, so that no one's text lingers in Redis.
            await self._client.pipeline().xack(self.key, _GROUP, *ids).xdel(self.key, *ids).execute()
            self.finished += len(ids)
            await asyncio.sleep(0)  # The embedded client never suspends, and would hog the loop.

    def _readable(self, entries: list[tuple[bytes, dict[bytes, bytes]]]) -> Iterator[T]:
        """Decode the entries, skipping any that is damaged or of another version."""
        for _, fields in entries:
            try:
                yield self._decoder.decode((fields or {}).get(b"m", b""))
            except msgspec.DecodeError:
                log.warning("message.unreadable", stream=self.key)


class DueSetLostError(RedisError):
    """Redis has evicted a due set, or it was deleted."""


class DueSet:
    """Names, each waiting for its time. A name stays until it is removed or given a later time."""

    def __init__(self, client: Client, key: str) -> None:
        self._client, self.key = client, key

    async def open(self) -> None:
        await self.put({_SENTINEL: math.inf})

    async def require_intact(self) -> None:
        """Raise DueSetLostError if the set has been dropped since it was opened."""
        if await self._client.zscore(self.key, _SENTINEL) is None:
            raise DueSetLostError(f"{self.key} has disappeared")

    async def put(self, times: Mapping[str, float]) -> None:
        if times:
            await self._client.zadd(self.key, dict(times))

    async def remove(self, names: Sequence[str]) -> None:
        if names:
            await self._client.zrem(self.key, *names)

    async def due(self, now: float, limit: int, *, skip: int = 0) -> list[str]:
        """Return the names whose time has come, earliest first, after skipping the first few."""
        earliest = await self._client.zrange(self.key, skip, skip + limit - 1, withscores=True)
        return [name.decode() for name, at in earliest if at <= now]

    async def depth(self) -> int:
        return int(await self._client.zcount(self.key, -math.inf, sys.float_info.max))


class LeaseLostError(RedisError):
    """The lease ran out, or was flushed away, before it was renewed."""


class Lease:
    """The right to work the queue, held by one owner at a time."""

    _IF_OWNED = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call({}) end return false"

    def __init__(self, client: Client, key: str, owner: str, ttl_s: float) -> None:
        self._client, self._key, self._owner, self.ttl_s = client, key, owner, ttl_s
        self._ttl_ms = int(ttl_s * 1000)

    async def take(self) -> bool:
        """Return True if the lease was free, or was still this owner's from before a restart."""
        taken = await self._client.set(self._key, self._owner, px=self._ttl_ms, nx=True)
        return bool(taken) or await self._renew()

    async def keep(self) -> None:
        """Renew for ever, and raise as soon as that fails."""
        while await self._renew():  # noqa: ASYNC110 (a heartbeat, which waits for no event)
            await asyncio.sleep(self.ttl_s / 6)
        raise LeaseLostError("the lease was lost")

    async def release(self) -> None:
        await self._client.eval(self._IF_OWNED.format("'del', KEYS[1]"), 1, self._key, self._owner)

    async def _renew(self) -> bool:
        script = self._IF_OWNED.format("'set', KEYS[1], ARGV[1], 'PX', ARGV[2]")
        return bool(await self._client.eval(script, 1, self._key, self._owner, str(self._ttl_ms)))


class Queue:
    def __init__(self, client: Client, namespace: str) -> None:
        self._client = client
        self._namespace = namespace
        self._lease_key = f"{namespace}:lease"
        self._ledger_key = f"{namespace}:ledger"
        self.events = Stream(client, f"{namespace}:events", EventBatch)
        self.actions = Stream(client, f"{namespace}:actions", int)  # The ledger's ids of intents.

    def to_read(self, forum: str) -> DueSet:
        """Return the forum's posts that wait for an early reading."""
        return DueSet(self._client, f"{self._namespace}:to_read:{forum}")

    def to_settle(self, forum: str) -> DueSet:
        """Return the forum's items that wait for their final score."""
        return DueSet(self._client, f"{self._namespace}:to_settle:{forum}")

    async def open(self, forums: Sequence[str] = ()) -> None:
        """Create the streams, and these forums' due sets, where they are missing."""
        await self.events.open()
        await self.actions.open()
        for forum in forums:
            await self.to_read(forum).open()
            await self.to_settle(forum).open()

    def lease(self, owner: str, ttl_s: float = 15) -> Lease:
        return Lease(self._client, self._lease_key, owner, ttl_s)

    async def serves_another(self, ledger_id: str) -> bool:
        """Return whether the queue was last used with a different ledger."""
        return await self._client.get(self._ledger_key) not in (None, ledger_id.encode())

    async def serve(self, ledger_id: str) -> None:
        """Give the queue to a ledger, and drop what was queued for any other. For the lease's holder."""
        if await self.serves_another(ledger_id):
            await self._drop_work()
        await self._client.set(self._ledger_key, ledger_id)

    async def depths(self, forums: Sequence[str]) -> dict[str, int]:
        """Return the entries in each stream, and in each kind of due set over all the forums."""
        return {
            "events": await self.events.depth(),
            "actions": await self.actions.depth(),
            "to_read": sum([await self.to_read(forum).depth() for forum in forums]),
            "to_settle": sum([await self.to_settle(forum).depth() for forum in forums]),
        }

    async def erase(self) -> None:
        await self._drop_work()
        await self._client.delete(self._lease_key, self._ledger_key)

    async def scrub(self) -> None:
        """Have Redis write its append-only file afresh. Until then it holds every message ever sent.

        Batches that have lain unread for a day go first. The next poll fetches their items again.
        """
        if isinstance(self._client, Redis):
            unread: Any = await self._client.xrange(self.events.key, max=int(1000 * (time.time() - DAY)))
            if unread:
                await self._client.xdel(self.events.key, *(entry for entry, _ in unread))
            persistence = await self._client.info("persistence")
            if persistence.get("aof_enabled") and not persistence.get("aof_rewrite_in_progress"):
                await self._client.bgrewriteaof()

    async def _drop_work(self) -> None:
        due_sets = [key async for key in self._client.scan_iter(match=f"{self._namespace}:to_*")]
        await self._client.delete(self.events.key, self.actions.key, *due_sets)


@asynccontextmanager
async def connect(url: str = "", namespace: str = "updraft") -> AsyncIterator[Queue]:
    """Yield the queue on the Redis at `url`, or an embedded one. It connects on first use."""
    client: Client = _redis_client(url) if url else BurnerRedis()
    try:
        yield Queue(client, namespace)
    finally:
        await client.aclose()


async def server_problems(url: str) -> list[str]:
    """Return what makes the Redis at `url` unfit for the queue, as sentences that give the remedy.

    Raises RedisError if the server cannot be reached, and UpdraftError if the URL is malformed.
    """
    async with _redis_client(url) as client:
        try:
            await client.ping()
            info = await client.info()
        except ResponseError as error:
            if "cluster" in str(error).lower():  # It refuses to select any database but 0.
                return [_CLUSTER_PROBLEM]
            return [f"Redis refuses a command that Updraft needs: {error}. Allow PING and INFO."]
        if info.get("cluster_enabled"):
            return [_CLUSTER_PROBLEM]
        problems = []
        policy = info.get("maxmemory_policy", "noeviction")
        if policy != "noeviction":
            problems.append(
                f"Redis may evict the queue, since its maxmemory-policy is {policy}. Set that to noeviction."
            )
        if info.get("aof_enabled") and not await _allows_rewrite(client):
            problems.append(
                "Redis refuses BGREWRITEAOF, so deleted text would stay in its append-only file. "
                "Allow that command, or set appendonly to no."
            )
        return problems


async def _allows_rewrite(client: Redis) -> bool:
    try:
        await client.bgrewriteaof()
    except ResponseError as error:
        return "in progress" in str(error)
    return True


def _redis_client(url: str) -> Redis:
    malformed = UpdraftError("The Redis URL is malformed. It looks like redis://localhost:6379/0")
    try:
        options: dict[str, Any] = dict(parse_url(url))
        # These change the shape of replies, so the URL may not choose them.
        options |= {"protocol": 2, "decode_responses": False, "legacy_responses": True}
        pool = ConnectionPool(**options)
        pool.connection_class(**pool.connection_kwargs)  # Opens nothing, but refuses an unknown option.
    except (TypeError, ValueError):
        raise malformed from None
    if urlsplit(url).path.strip("/") and not options.keys() & {"db", "path"}:
        raise malformed  # redis-py would take database 0, which may be another bot's.
    return Redis.from_pool(pool)
