"""A scripted moderator, who tries each command once the bot has flaired a post."""

from collections.abc import Iterator

from bot.forums import naming
from bot.forums.reddit.sandbox import Sandbox


def moderate(sandbox: Sandbox) -> Iterator[None]:
    """Return a generator to advance at each step of the clock. Each step sends at most one command."""
    while not sandbox.flairs:
        yield
    post = sandbox.things[sandbox.flairs[0].name].item
    community = naming.community_label(post.community)
    # By message, since a mention would add a comment to those that the demo counts.
    for text in (
        naming.link(post),
        f"pause {community}",
        f"resume {community}",
    ):
        sandbox.people.message(text)
        yield
