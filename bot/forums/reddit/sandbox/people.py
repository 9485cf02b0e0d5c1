"""What members and moderators do. Items are named by their fullnames, and all happens at the clock's now."""

from collections.abc import Sequence

from bot.forums.reddit.sandbox.state import Message
from bot.forums.reddit.sandbox.world import BOT, MODERATOR, World
from pipeline.files.reddit import FORUM
from pipeline.items import Item, Mark, Record

MEMBER = "user_001"


class People:
    def __init__(self, world: World) -> None:
        self._world = world

    def post(
        self,
        subreddit: str,
        title: str = "A post",
        *,
        text: str = "",
        author: str = MEMBER,
        score: int = 1,
        filtered: bool = False,
        mark: Mark = "",
    ) -> str:
        """Submit a text post that will settle at `score`. A filtered one is unlisted until approved."""
        name, now = f"t3_{self._world.new_id()}", self._world.clock.now()
        item = Item(
            name, FORUM, subreddit, "post", now, author, title, text, domain=f"self.{subreddit}", mark=mark
        )
        self._world.add([Record(item, score)])
        if filtered:
            self._world.things[name].remove("automod_filtered")
        return name

    def comment(self, parent: str, text: str = "A comment", *, author: str = MEMBER, score: int = 1) -> str:
        return self._world.comment(self._world.things[parent], author, text, score).name

    def edit(self, name: str, text: str) -> None:
        self._world.things[name].edit(text, self._world.clock.now())

    def delete(self, name: str) -> None:
        self._world.things[name].remove("deleted")

    def delete_account(self, author: str) -> None:
        """The account's text stays, without its name."""
        self._world.deleted_accounts.add(author)

    def block_bot(self, author: str) -> None:
        self._world.blockers.add(author)

    def message(self, text: str, *, subject: str = "A message", author: str = MODERATOR) -> str:
        """Write to the bot in private."""
        self._world.register(author)
        name = f"t4_{self._world.new_id()}"
        self._world.inbox.append(Message(name, author, BOT, subject, text, self._world.clock.now()))
        return name

    def mention(self, parent: str, text: str = f"u/{BOT}", *, author: str = MODERATOR) -> str:
        """Write a comment that reaches the bot's inbox."""
        name, now = self.comment(parent, text, author=author), self._world.clock.now()
        self._world.inbox.append(Message(name, author, BOT, "username mention", text, now, parent))
        return name

    def vote_as_owner(self, post: str, *, up: bool) -> None:
        """The person who owns the bot's account votes. The API here has no way to."""
        self._world.votes[post] = up

    def set_flair(self, post: str, text: str) -> None:
        thing = self._world.things[post]
        thing.flair, thing.flair_template, thing.flair_css_class = text, "", ""

    def sticky(self, post: str, text: str = "A note from the moderators") -> str:
        comment = self._world.comment(self._world.things[post], MODERATOR, text)
        comment.distinguished = True
        self._world.sticky(comment)
        return comment.name

    def remove(self, name: str) -> None:
        self._world.things[name].remove("moderator")

    def approve(self, name: str) -> None:
        """The item appears in its listing, at its original place."""
        self._world.things[name].removed_by = ""

    def report(self, name: str) -> None:
        self._world.things[name].member_reports += 1

    def lift_to_front_page(self, post: str) -> None:
        self._world.front_page.append(self._world.things[post])

    def share(self, name: str) -> str:
        """Return a link such as the apps' share button gives."""
        thing, code = self._world.things[name], f"Ab{self._world.new_id()}"
        self._world.share_links[code] = thing
        return f"https://www.reddit.com/r/{thing.item.community}/s/{code}"

    def lock(self, name: str) -> None:
        self._world.things[name].locked = True

    def archive(self, post: str) -> None:
        self._world.things[post].archived = True

    def hide_score(self, name: str) -> None:
        self._world.things[name].score_hidden = True

    def add_template(self, subreddit: str, text: str) -> str:
        """Make a flair template, and return its id."""
        template = self._world.new_uuid()
        self._world.subreddits[subreddit].templates[template] = text
        return template

    def appoint(self, subreddit: str, name: str, permissions: Sequence[str] = ("all",)) -> None:
        self._world.register(name)
        self._world.subreddits[subreddit].moderators[name] = list(permissions)

    def dismiss(self, subreddit: str, name: str) -> None:
        del self._world.subreddits[subreddit].moderators[name]
