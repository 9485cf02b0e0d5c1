"""Everything on the sandbox's Reddit, indexed so that no request scans it."""

import heapq
import zlib
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from random import Random
from uuid import UUID

from bot.forums.reddit.sandbox.state import Flair, Message, Modmail, Report, Subreddit, Thing
from pipeline.clock import Clock
from pipeline.files.reddit import base36
from pipeline.items import Item, Kind, Record

BOT = "updraft_bot"
MODERATOR = "moderator_001"
LISTING_REACH = 1000


def _created(thing: Thing) -> float:
    return thing.record.item.created


class World:
    def __init__(self, clock: Clock, seed: int) -> None:
        self.clock = clock
        self.things: dict[str, Thing] = {}
        self.subreddits: dict[str, Subreddit] = {}
        self.accounts: dict[str, str] = {}  # Each name's t2_ id.
        self.deleted_accounts: set[str] = set()
        self.blockers: set[str] = set()  # Those who have blocked the bot.
        self.votes: dict[str, bool] = {}  # The bot account's own: whether each was up.
        self.flairs: list[Flair] = []
        self.replies: list[Thing] = []
        self.reports: list[Report] = []
        self.modmail: list[Modmail] = []
        self.inbox: list[Message] = []
        self.sent: list[Message] = []
        self.front_page: list[Thing] = []
        self.share_links: dict[str, Thing] = {}  # By code.
        self.listing_lag_s = 0.0
        self.lag_every = 1  # One item in so many is listed late.
        self.score_fuzz = 0  # The most by which a shown score is off.
        self._timelines: defaultdict[tuple[str, Kind], list[Thing]] = defaultdict(list)
        self._threads: defaultdict[str, list[Thing]] = defaultdict(list)
        self._random = Random(f"world/{seed}")
        self.register(BOT)
        self.register(MODERATOR)

    def add(self, records: Iterable[Record]) -> None:
        for record in sorted(records, key=lambda record: record.item.created):
            item = record.item
            if item.name in self.things:
                continue
            thing = self.things[item.name] = Thing(record, item.flair)
            self.add_subreddit(item.community)
            self.register(item.author)
            timeline = self._timelines[item.community, item.kind]
            if timeline and item.created < _created(timeline[-1]):
                insort(timeline, thing, key=_created)
            else:
                timeline.append(thing)
            if item.post:
                self._threads[item.post].append(thing)

    def add_subreddit(self, name: str) -> Subreddit:
        """Return the subreddit of this name, creating it if need be."""
        if name not in self.subreddits:
            self.subreddits[name] = Subreddit(name, f"t5_{self.new_id()}", {BOT: ["all"], MODERATOR: ["all"]})
        return self.subreddits[name]

    def register(self, name: str) -> None:
        if name and name not in self.accounts:
            self.accounts[name] = f"t2_{self.new_id()}"

    def comment(self, parent: Thing, author: str, text: str, score: int = 1) -> Thing:
        item = Item(
            name=f"t1_{self.new_id()}",
            forum=parent.item.forum,
            community=parent.item.community,
            kind="comment",
            created=self.clock.now(),
            author=author,
            body=text,
            post=parent.item.post or parent.name,
            parent=parent.name,
        )
        self.add([Record(item, score)])
        return self.things[item.name]

    def sticky(self, comment: Thing) -> None:
        """A thread has one sticky, so this displaces any other."""
        for other in self._threads[comment.item.post]:
            other.stickied = other is comment

    def find(self, name: str) -> Thing | None:
        """The item, if it has been posted by now in a subreddit that the bot can read."""
        thing = self.things.get(name)
        if thing is None or _created(thing) > self.clock.now():
            return None
        return thing if self.subreddits[thing.item.community].access == "public" else None

    def is_listed(self, name: str, created: float) -> bool:
        """Whether listings have caught up with something that was written at `created`."""
        is_late = self.listing_lag_s and zlib.crc32(name.encode()) % self.lag_every == 0
        return not is_late or self.clock.now() >= created + self.listing_lag_s

    def fuzzed(self, score: int) -> int:
        """Return a score as one reading shows it. The more votes it has, the more it may be off."""
        most = min(self.score_fuzz, abs(score) // 10)
        return score + self._random.randint(-most, most) if most else score

    def thread(self, post: str) -> list[Thing]:
        now = self.clock.now()
        return [thing for thing in self._threads.get(post, ()) if _created(thing) <= now]

    def newest(self, communities: Iterable[str], kind: Kind) -> Iterator[Thing]:
        """As far back as a listing reaches, newest first."""
        now = self.clock.now()
        timelines = (_backwards(self._timelines[name, kind], now) for name in communities)
        return islice(heapq.merge(*timelines, key=_created, reverse=True), LISTING_REACH)

    def moderates(self, community: str) -> bool:
        return BOT in self.subreddits[community].moderators

    def permits(self, community: str, permission: str) -> bool:
        return not {"all", permission}.isdisjoint(self.subreddits[community].moderators.get(BOT, ()))

    def new_id(self) -> str:
        return base36(self._random.getrandbits(64))

    def new_uuid(self) -> str:
        return str(UUID(int=self._random.getrandbits(128), version=4))


def _backwards(timeline: Sequence[Thing], now: float) -> Iterator[Thing]:
    return map(timeline.__getitem__, reversed(range(bisect_right(timeline, now, key=_created))))
