"""A scripted moderator, who tries each command once the bot has flaired a post."""

from collections.abc import Iterator

from bot.forums.reddit.sandbox import Sandbox


def moderate(sandbox: Sandbox) -> Iterator[None]:
    """Advance it at each step of the clock."""
    while not sandbox.flairs:
        yield
    post = sandbox.things[sandbox.flairs[0].name].item
    # By message, since a mention would add a comment to those that the demo counts.
    for text in (
        f"https://redd.it/{post.name[3:]}",
        f"pause r/{post.community}",
        f"resume r/{post.community}",
    ):
        sandbox.people.message(text)
        yield
