"""A generated community, for demos and tests. Its structure is planted, so accuracy on it proves nothing.

A post's score follows from its topic, wording, site, author and hour, and from noise. A comment's
follows from its wording, its author and its place in the thread.
"""

import math
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Any

import msgspec
from msgspec.structs import replace

from pipeline import vocabulary
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.files.reddit import FORUM, base36, split_name
from pipeline.items import Item, Kind, Mark, Reading, Record

START = 1_735_689_600.0  # 2025-01-01, at midnight UTC.
READING_AGES_S = (10 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR)
_MARK_FIELDS: dict[Mark, dict[str, object]] = {
    "": {},
    "nsfw": {"over_18": True},
    "pinned": {"stickied": True},
    "moderator": {"distinguished": "moderator"},
    "bot": {"author_flair_text": "Bot"},
}


def generate(
    *,
    community: str = "sandbox",
    days: float = 60,
    posts_per_day: float = 40,
    comments_per_post: float = 4,
    seed: int = 0,
    start: float = START,
    flip_after_days: float | None = None,
    readings: bool = False,
) -> list[Record]:
    """Return posts and comments, oldest first. The same arguments give the same records.

    After `flip_after_days`, the topics, wordings and sites that did well do badly, and the reverse.
    """
    flip_at = math.inf if flip_after_days is None else start + flip_after_days * DAY
    generator = _Generator(community.lower(), seed, size=max(20, round(posts_per_day * 5)), flip_at=flip_at)
    end = start + days * DAY
    records = []
    for created in sorted(
        start + int(generator.random() * days * DAY) for _ in range(round(days * posts_per_day))
    ):
        post, *comments = generator.thread(created, comments_per_post, end)
        records += [_with_readings(post) if readings else post, *comments]
    return sorted(records, key=lambda record: record.item.created)


def write_dump(records: Iterable[Record], path: Path) -> None:
    """Write JSON Lines with Reddit's field names."""
    with path.open("wb") as file:
        for record in records:
            fields = fields_of(record.item) | {"score": record.score}
            if record.comments is not None:
                fields["num_comments"] = record.comments
            if record.readings:
                fields["readings"] = [
                    {"age_s": r.age_s, "score": r.score, "num_comments": r.comments, "upvote_ratio": r.ratio}
                    for r in record.readings
                ]
            file.write(msgspec.json.encode(fields) + b"\n")


def fields_of(item: Item) -> dict[str, Any]:
    """Return an item under Reddit's field names: the inverse of `item_from`."""
    fields = {
        "id": split_name(item.name)[1],
        "name": item.name,
        "subreddit": item.community,
        "created_utc": item.created,
        "author": item.author or "[deleted]",
        **_MARK_FIELDS[item.mark],
    }
    if item.kind == "comment":
        return fields | {"body": item.body, "link_id": item.post, "parent_id": item.parent}
    return fields | {
        "title": item.title,
        "selftext": item.body,
        "url": item.url,
        "domain": item.domain,
        "is_self": not item.url or item.domain.startswith("self."),
        "link_flair_text": item.flair or None,
    }


def as_if_on_reddit(records: Sequence[Record]) -> list[Record]:
    """Return records from any files with names that a stand-in for Reddit can serve. Threads stay whole."""
    names: dict[str, str] = {}

    def renamed(name: str, kind: Kind) -> str:
        if not name or re.fullmatch(r"t[13]_[0-9a-z]+", name):
            return name
        # Longer than any id that Reddit has given.
        return names.setdefault(name, f"{'t3' if kind == 'post' else 't1'}_{base36(36**15 + len(names))}")

    result = []
    for record in records:
        item = record.item
        item = replace(
            item,
            name=renamed(item.name, item.kind),
            forum=FORUM,
            community=re.sub(r"\W", "_", item.community),
            post=renamed(item.post, "post"),
            parent=renamed(item.parent, "comment"),  # If it is the post, that has just been renamed.
        )
        readings = tuple(replace(reading, name=item.name) for reading in record.readings)
        result.append(replace(record, item=item, readings=readings))
    return result


def grown(name: str, age_s: float) -> float:
    """Return an invented share of an item's votes cast by this age. Each item has a pace of its own."""
    halfway_s = HOUR * 8 ** (zlib.crc32(name.encode()) / 2**32)
    return min(1.0, age_s / (age_s + halfway_s) * (DAY + halfway_s) / DAY)


def _with_readings(post: Record) -> Record:
    name, votes, comments = post.item.name, (post.score or 0) - 1, post.comments or 0
    noise = Random(name)  # Its own source, so that asking for readings changes nothing else.
    readings = []
    for age_s in READING_AGES_S:
        share = min(1.0, grown(name, age_s) * noise.lognormvariate(0, 0.3))
        readings.append(Reading(name, age_s, 1 + int(votes * share + noise.random()), int(comments * share)))
    return replace(post, readings=tuple(readings))


class _Generator(Random):
    """A seeded source of threads, written by a fixed set of members."""

    def __init__(self, community: str, seed: int, *, size: int, flip_at: float) -> None:
        super().__init__(f"{community}/{seed}")
        self._community = community
        self._flip_at = flip_at
        self._members = [(f"user_{number:03}", self.gauss(0, 0.5)) for number in range(1, size + 1)]
        self._activity = list(accumulate(1 / (rank + 10) for rank in range(size)))
        self._post_id = self.randrange(36**8, 35 * 36**8)  # Wide, so that two communities do not collide.

    def thread(self, created: float, mean_comments: float, end: float) -> list[Record]:
        """Return a post, then those of its comments that are written before `end`."""
        post, appeal = self._post(created)
        # The divisor is about the mean of the exponential, so the count averages `mean_comments`.
        wanted = mean_comments * math.exp(0.5 * appeal) / 1.25 * self.gammavariate(3, 1 / 3)
        delays_s = (5 + int(self.expovariate(1 / (2 * HOUR))) for _ in range(int(wanted + self.random())))
        times = sorted(at for delay_s in delays_s if (at := created + delay_s) < end)
        comments = list(self._comments(post, appeal, times))
        return [Record(post, int(math.exp(2.4 + appeal)), len(comments)), *comments]

    def _member(self) -> tuple[str, float]:
        """Return a random member's name and effect on scores. A few members write most."""
        return self.choices(self._members, cum_weights=self._activity)[0]

    def _preference_sign(self, at: float) -> int:
        """Return 1 before the community's preferences flip, and -1 after."""
        return 1 if at < self._flip_at else -1

    def _post(self, created: float) -> tuple[Item, float]:
        """Return a post and its appeal, which is the logarithm of its score relative to a typical one."""
        self._post_id += self.randint(1, 500)
        post_id = base36(self._post_id)
        author, skill = self._member()
        topic_appeal, subjects = self.choice(vocabulary.TOPICS)
        title_appeal, title = self.choice(vocabulary.TITLES)
        site_appeal, site = self.choice(vocabulary.SITES)
        subject, other = self.sample(subjects, 2)
        post = Item(
            name=f"t3_{post_id}",
            forum=FORUM,
            community=self._community,
            kind="post",
            created=created,
            author=author,
            title=title.format(subject, self.randint(2, 12)),
            body="" if site else self.choice(vocabulary.BODIES).format(subject, other),
            url=f"https://{site}/{post_id}" if site else "",
            domain=site or f"self.{self._community}",
        )
        content = self._preference_sign(created) * (topic_appeal + title_appeal + site_appeal)
        hour = 0.4 * math.cos(math.tau * (created - 14 * HOUR) / DAY)
        return post, content + skill + hour + self.gauss(0, 0.7)

    def _comments(self, post: Item, audience: float, times: list[float]) -> Iterator[Record]:
        earlier: list[tuple[str, int]] = []
        for created in times:
            parent, depth = self.choice(earlier) if earlier and self.random() < 0.45 else (post.name, 0)
            author, skill = self._member()
            remark_appeal, remark = self.choice(vocabulary.REMARKS)
            name = f"t1_{base36(self.getrandbits(64))}"  # Long and unordered, as Reddit's now are.
            body = remark.format(self.choice(self.choice(vocabulary.TOPICS)[1]))
            earlier.append((name, depth + 1))
            liking = self._preference_sign(created) * remark_appeal + skill + self.gauss(0.9, 0.6)
            place = 0.3 * audience - 0.35 * depth - 0.3 * math.log1p((created - post.created) / HOUR)
            votes = round(2.5 * math.sinh(liking) * math.exp(place))
            item = Item(
                name,
                FORUM,
                self._community,
                "comment",
                created,
                author,
                body=body,
                post=post.name,
                parent=parent,
            )
            yield Record(item, 1 + votes)
