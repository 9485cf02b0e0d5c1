"""What a stand-in instance holds. Tests may read and change it directly."""

from dataclasses import dataclass, field
from itertools import count

PASSWORD = "stand-in-password"


@dataclass(eq=False)
class Person:
    id: int
    name: str
    home: str = ""  # Empty for a local account.
    password: str = PASSWORD
    bot: bool = False
    deleted: bool = False
    show_nsfw: bool = False
    show_bots: bool = True
    languages: list = field(default_factory=list)  # Empty for all.
    blocks: list = field(default_factory=list)


@dataclass(eq=False)
class Community:
    id: int
    name: str
    moderators: list
    home: str = ""
    tags: list = field(default_factory=list)


@dataclass(eq=False)
class Tag:
    id: int
    name: str
    text: str


@dataclass(eq=False, kw_only=True)
class Thing:
    """A post, or if `post` is set, a comment."""

    id: int
    community: Community
    author: Person
    created: float
    title: str = ""
    text: str = ""
    url: str = ""
    post: "Thing | None" = None
    parent: "Thing | None" = None
    address: str = ""  # On its home server, if that is another.
    upvotes: int = 1
    downvotes: int = 0
    edited: float | None = None
    deleted: bool = False
    removed: bool = False
    locked: bool = False
    pinned: bool = False
    nsfw: bool = False
    distinguished: bool = False
    tags: list = field(default_factory=list)
    reports: list = field(default_factory=list)  # Of (person, reason).

    @property
    def kind(self):
        return "comment" if self.post else "post"

    @property
    def gone(self):
        return self.deleted or self.removed


@dataclass(eq=False, kw_only=True)
class Notice:
    """A private message in `text`, a mention in `comment`, or with neither, news of a moderator's act."""

    id: int
    sender: Person
    recipient: Person
    created: float
    text: str = ""
    comment: Thing | None = None
    read: bool = False


class State:
    def __init__(self, clock):
        self.clock = clock
        self.ids = count(1)
        self.people, self.communities, self.things, self.notices = [], [], {}, []

    def add_person(self, name, **fields):
        self.people.append(Person(next(self.ids), name, **fields))
        return self.people[-1]

    def add_community(self, name, moderators, **fields):
        self.communities.append(Community(next(self.ids), name, list(moderators), **fields))
        return self.communities[-1]

    def add_thing(self, community, author, **fields):
        fields.setdefault("created", self.clock.now())
        thing = Thing(id=next(self.ids), community=community, author=author, **fields)
        self.things[thing.id] = thing
        return thing

    def add_notice(self, sender, recipient, **fields):
        now = self.clock.now()
        self.notices.append(
            Notice(id=next(self.ids), sender=sender, recipient=recipient, created=now, **fields)
        )
        return self.notices[-1]
