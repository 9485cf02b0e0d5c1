"""Checks that ask the instance: its software, its word on training, the account and each community."""

import re
import time
from collections.abc import AsyncIterator, Iterator

from bot.config.alerts import AlertSettings, DigestSettings
from bot.config.community import CommunitySettings
from bot.config.root import Config
from bot.findings import TEST_TEXT, TEST_TITLE, Finding
from bot.forums.base import ForumError, Priority, RefusedError, SignedOutError
from bot.forums.instance import names
from bot.forums.instance.adapter import Instance
from bot.forums.instance.schema import CommunityAnswer

_TRY_LATER = "Check url under [instance] and this machine's connection, and try again in a few minutes."


async def check_instance(instance: Instance, config: Config, *, send_test: bool) -> AsyncIterator[Finding]:
    """Nothing is written, except a test message if asked for."""
    try:
        async for finding in _findings(instance, config, send_test=send_test):
            yield finding
    except SignedOutError as error:
        fix = "Check the user name and password. The account must be approved, with no two-factor sign-in."
        yield Finding("failed", "instance account", str(error), fix)
    except RefusedError as error:
        fix = "Check url under [instance]. On PieFed, the admin must have turned the API on."
        yield Finding("failed", instance.name, f"it refuses: {error}", fix)
    except ForumError as error:
        yield Finding("failed", instance.name, f"{error}; the checks on it stop here", _TRY_LATER)


async def _findings(instance: Instance, config: Config, *, send_test: bool) -> AsyncIterator[Finding]:
    software = await instance.session.identify()
    yield Finding("ok", instance.name, f"it runs {software.name} {software.version}")
    yield await _training_signal(instance, is_permitted=config.instance.training_permitted)
    await instance.session.open()
    for finding in _account(instance):
        yield finding
    for written, settings in config.communities.items():
        community = config.instance.community(written)
        try:
            async for finding in _community(instance, community, settings, send_test=send_test):
                yield finding
        except RefusedError as error:
            fix = (
                "Check its spelling. If it is at home elsewhere, write it as name@host, and subscribe to it."
            )
            yield Finding("failed", names.community_label(community), str(error), fix)


async def _training_signal(instance: Instance, *, is_permitted: bool) -> Finding:
    check, transport = "training", instance.session.transport
    try:
        robots = (await transport.read("/robots.txt", {}, "", Priority.ACT)).decode(errors="replace")
    except ForumError:
        robots = ""
    signals = re.findall(r"(?im)^[ \t]*((?:content-signal|license):[^\r\n]{0,200})", robots)
    said = f"says {'; '.join(dict.fromkeys(signals))[:400]}" if signals else "says nothing about training"
    detail = f"the server's robots.txt {said}"
    if not is_permitted:
        fix = "Ask the server's admin for permission to train, then set training_permitted under [instance]."
        return Finding("warning", check, detail, fix)
    if re.search(r"(?i)ai-train\s*=\s*no", said):
        fix = "That refuses training. Ask the server's admin, unless they have made an exception for you."
        return Finding("warning", check, detail, fix)
    return Finding("ok", check, f"{detail}. The config states that you asked its admin, and have permission")


def _account(instance: Instance) -> Iterator[Finding]:
    check = "instance account"
    if not instance.session.has_account:
        yield Finding("ok", check, "none is set, so the bot reads as a visitor and writes nothing there")
        return
    account = instance.session.account
    yield Finding("ok", check, f"signed in as {names.mention(account.person.full_name(instance.name))}")
    if not instance.session.is_account_set_up:
        detail = "`updraft run` will mark it as a bot, and set it to see every item, NSFW ones included"
        yield Finding("warning", check, detail, "Use an account that is the bot's alone: a bot cannot vote.")
    if account.has_blocks:
        fix = "Sign in as the bot, and undo its blocks."
        yield Finding("warning", check, "it has blocks, so the bot will not see some items", fix)


async def _community(
    instance: Instance, community: str, settings: CommunitySettings, *, send_test: bool
) -> AsyncIterator[Finding]:
    label, answer = names.community_label(community), await instance.reader.community(community, Priority.ACT)
    await instance.newest(community, "post", limit=1, after=None, priority=Priority.ACT)
    yield Finding("ok", label, "its posts can be read")
    if answer.community_view.community.is_for_subscribers:
        detail = "it is hidden or unlisted, so the server may list its items only to subscribers"
        yield Finding("warning", label, detail, "Give the bot an account that subscribes to it.")
    if not answer.community_view.community.local:
        detail = "it is at home on another server, so its items and votes may arrive late or not at all"
        fix = "Set url to its home server if you can. Ask that server's admin for permission too."
        yield Finding("warning", label, detail, fix)
    # Flair needs a moderator, and so does marking a reply as a moderator's.
    if instance.session.has_account and (settings.flair.enabled or settings.reply.enabled):
        yield _standing(instance, label, answer)
    sections: list[AlertSettings | DigestSettings] = [*settings.alerts.values(), settings.digest]
    if send_test and instance.modmail and any("modmail" in section.send_to for section in sections):
        await instance.modmail.send_modmail(community, f"{TEST_TITLE} at {time.strftime('%X')}", TEST_TEXT)
        yield Finding("ok", f"{label} modmail", "a test message was sent to each moderator")


def _standing(instance: Instance, check: str, community: CommunityAnswer) -> Finding:
    bot = instance.session.account.person
    mention = names.mention(bot.full_name(instance.name))
    if any(entry.moderator.id == bot.id for entry in community.moderators):
        return Finding("ok", check, f"{mention} is a moderator")
    fix = "Have a moderator appoint it, or switch off flair and replies in the config."
    return Finding("failed", check, f"{mention} is not a moderator", fix)
