"""The check that a forum can do what a community's settings ask of it."""

from collections.abc import Iterator

from bot.actions import templates
from bot.config.channels import FlairSettings
from bot.config.community import CommunitySettings
from bot.forums import naming
from bot.forums.base import Forum
from pipeline.errors import UpdraftError


def missing_abilities(forum: Forum, community: str, settings: CommunitySettings) -> list[str]:
    """Return a sentence for each setting that the forum cannot carry out. Call it after `sign_in`."""
    abilities = {
        "flair": forum.flairer,
        "reply": forum.replier,
        "report": forum.reporter,
        "modmail": forum.modmail,
        "wiki": forum.wiki,
        "commands": forum.messenger,
    }
    has_account = any(ability is not None for ability in abilities.values())
    problems = []
    for key, use in _uses(settings):
        if use == "apprise" or abilities[use] is not None:
            continue
        if has_account:
            problems.append(f"{key} asks for {use}, which {forum.name} does not have")
        else:
            problems.append(
                f"{key} asks for {use}, which needs an account on {forum.name}. "
                "Without one, alerts can go only to apprise"
            )
    if settings.flair.enabled and forum.flairer and forum.flairer.merges:
        problems += _listed_flair_problems(forum, settings.flair)
    return [f"{naming.community_label(community)}: {problem}." for problem in problems]


def require_abilities(forum: Forum, community: str, settings: CommunitySettings) -> None:
    """Raise UpdraftError if the settings ask for anything that the forum lacks."""
    problems = missing_abilities(forum, community, settings)
    if problems:
        raise UpdraftError("The config needs fixing:" + "".join(f"\n  {problem}" for problem in problems))


def _uses(settings: CommunitySettings) -> Iterator[tuple[str, str]]:
    """Yield each key that turns something on, with the channel or feature that it needs."""
    if settings.commands:
        yield "commands = true", "commands"
    for name, channel in settings.channels.items():
        if channel.enabled:
            yield f"{name}.enabled", name
    for name, alerts in settings.alerts.items():
        yield from ((f"{name}.send_to", channel) for channel in alerts.send_to)
    yield from (("digest.send_to", channel) for channel in settings.digest.send_to)


def _listed_flair_problems(forum: Forum, flair: FlairSettings) -> Iterator[str]:
    """Where flair is chosen from the community's list, each different text would add to that list."""
    if any(templates.placeholders(tier.text) for tier in flair.ladder):
        yield f"flair on {forum.name} is chosen from a list, so its text cannot hold a $placeholder"
    if any(tier.template_id for tier in flair.ladder):
        yield f"{forum.name} has no flair templates, so leave out flair's template_id"
