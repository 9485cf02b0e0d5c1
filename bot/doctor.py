"""The checks behind `updraft doctor`. None changes anything, unless test messages are asked for."""

import asyncio
import os
import shutil
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from redis.exceptions import RedisError

from bot import webhooks
from bot.actions import pausing
from bot.actions.abilities import missing_abilities
from bot.actions.addresses import VARIABLE, addresses
from bot.config.root import DEFAULT_PATH, Config, load_config
from bot.config.secrets import Secrets, load_secrets
from bot.dashboard.access import token_problem
from bot.findings import TEST_TEXT, TEST_TITLE, Finding
from bot.forums.base import Forum, Reader
from bot.forums.connect import open_instance
from bot.forums.instance.checks import check_instance
from bot.forums.naming import community_label
from bot.forums.reddit.checks import check_reddit
from bot.forums.reddit.client import Reddit
from pipeline.clock import MINUTE, WallClock
from pipeline.encoder import EncoderError, load_encoder
from pipeline.errors import UpdraftError
from pipeline.ledger import Ledger, registry, thresholds
from pipeline.ledger.connection import FILE_NAME, stored_format
from pipeline.ledger.migrations import FORMAT
from pipeline.queue import server_problems

_LEAST_FREE_MB = 100
_REDIS_S = 10
_CLOCK_TOLERANCE_S = 2 * MINUTE
_RESTORE = "If it is damaged, restore a backup, or move it aside to start afresh."


async def check_all(path: Path | None, data_dir: Path | None, *, send_test: bool) -> AsyncIterator[Finding]:
    file = path or DEFAULT_PATH
    if not file.exists():
        yield Finding("failed", "config", f"there is no {file}", "Write one with `updraft init`.")
        return
    try:
        config, secrets = load_config(path, data_dir), load_secrets()
    except UpdraftError as error:
        yield Finding("failed", "config", "it cannot be used", str(error))
        return
    yield check_runnable(config, file)
    for finding in check_ledger(config):
        yield finding
    yield await check_redis(secrets.redis_url.get_secret_value())
    yield check_encoder(config.forecast.encoder)
    yield check_dashboard(config, secrets)
    if config.subreddits:
        async for finding in _on_reddit(config, secrets, send_test=send_test):
            yield finding
    if config.communities:
        async for finding in _on_instance(config, secrets, send_test=send_test):
            yield finding
    async for finding in check_addresses(config, secrets, send_test=send_test):
        yield finding


async def _on_reddit(config: Config, secrets: Secrets, *, send_test: bool) -> AsyncIterator[Finding]:
    try:
        secrets.require_reddit_account()
    except UpdraftError as error:
        yield Finding("failed", "credentials", "some are not set", str(error))
        return
    if not config.reddit.may_read:
        yield Finding("skipped", "Reddit", "not contacted, since the config does not state approved access")
        return
    async with Reddit(config.reddit, secrets, WallClock()) as reddit:
        async for finding in check_reddit(reddit, config, send_test=send_test):
            yield finding
        for finding in check_clock(reddit):
            yield finding


async def _on_instance(config: Config, secrets: Secrets, *, send_test: bool) -> AsyncIterator[Finding]:
    try:
        secrets.require_whole_instance_account()
    except UpdraftError as error:
        yield Finding("failed", "instance account", "only half of it is set", str(error))
        return
    async with open_instance(config, secrets, WallClock(), for_daemon=False) as instance:
        is_open = True
        async for finding in check_instance(instance, config, send_test=send_test):
            if finding.status == "failed" and finding.check in (instance.name, "instance account"):
                is_open = False
            yield finding
        for finding in check_clock(instance):
            yield finding
        if is_open:
            await instance.sign_in()
            for finding in check_abilities(instance, config):
                yield finding


def check_abilities(instance: Forum, config: Config) -> Iterator[Finding]:
    """Yield a failure for each setting that the server, or the bot's account on it, cannot carry out."""
    for written, settings in config.communities.items():
        community = config.instance.community(written)
        for problem in missing_abilities(instance, community, settings):
            yield Finding("failed", "config", problem, f"Change it under [{config.section_of(community)}].")


def check_clock(forum: Reader) -> Iterator[Finding]:
    """Yield nothing if the forum has not answered."""
    offset_s = forum.clock_offset_s
    if offset_s is None:
        return
    if abs(offset_s) <= _CLOCK_TOLERANCE_S:
        yield Finding("ok", "clock", f"this machine's clock agrees with that of {forum.name}")
    else:
        direction = "behind" if offset_s > 0 else "ahead of"
        detail = (
            f"this machine's clock is {abs(offset_s) / MINUTE:,.0f} minutes {direction} that of {forum.name}"
        )
        yield Finding("failed", "clock", detail, "Set the clock, and turn on time synchronisation (NTP).")


def check_runnable(config: Config, file: Path) -> Finding:
    try:
        config.require_runnable()
    except UpdraftError as error:
        return Finding("failed", "config", "`updraft run` would not start", str(error))
    return Finding("ok", "config", f"{file} is valid")


def check_ledger(config: Config) -> Iterator[Finding]:
    path = config.data_dir.absolute() / FILE_NAME
    folder = next(each for each in path.parents if os.access(each, os.F_OK))
    exists = os.access(path, os.F_OK)
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)) or (
        exists and not os.access(path, os.W_OK)
    ):
        fix = "Give this user the right to write there, or set data_dir to another folder."
        yield Finding("failed", "ledger", f"{path} cannot be written", fix)
    elif (free_mb := shutil.disk_usage(folder).free // 2**20) < _LEAST_FREE_MB:
        yield Finding("failed", "ledger", f"only {free_mb} MB is free", f"Free some space in {folder}.")
    elif not exists:
        yield Finding("ok", "ledger", f"it will be made at {path}")
    else:
        try:
            if stored_format(path) < FORMAT:  # Opening it would migrate it, perhaps under an earlier daemon.
                fix = "Stop any earlier Updraft first. It cannot open the ledger afterwards."
                yield Finding("warning", "ledger", f"the next command will upgrade {path}", fix)
                return
            with Ledger(config.data_dir, create=False) as ledger:
                if not ledger.is_intact():
                    raise UpdraftError(f"{path} is damaged")
                yield Finding("ok", "ledger", f"{path} is sound, with {free_mb:,} MB free")
                for name in config.followed:
                    yield from _reasons_for_silence(config, ledger, name)
        except (UpdraftError, sqlite3.DatabaseError) as error:
            yield Finding("failed", "ledger", str(error), _RESTORE)


def _reasons_for_silence(config: Config, ledger: Ledger, name: str) -> Iterator[Finding]:
    """Yield a warning for each thing that keeps a well set up bot silent in a community."""
    label = community_label(name)
    if not registry.champion(ledger, name, "post"):
        fix = "Wait for posts to settle, or start from history with `updraft replay FILE`."
        yield Finding("warning", f"{label} model", "none is in service, so no post is forecast yet", fix)
    for pause in pausing.in_words(ledger, name, time.time(), config.followed[name].time_zone):
        yield Finding(
            "warning", label, f"paused: {pause}", "A moderator can send the bot the command resume."
        )
    for signal, threshold in thresholds.current(ledger, name).items():
        if threshold.status == "out of reach":
            fix = f"Lower precision under [{config.section_of(name)}.{signal}]."
            yield Finding("warning", f"{label} {signal}", threshold.note, fix)


async def check_redis(url: str) -> Finding:
    if not url:
        return Finding("ok", "Redis", "UPDRAFT_REDIS_URL is not set, so the queue runs inside the process")
    try:
        async with asyncio.timeout(_REDIS_S):
            problems = await server_problems(url)
    except (RedisError, UpdraftError, TimeoutError) as error:
        fix = "Start Redis, correct UPDRAFT_REDIS_URL, or unset it to run the queue inside the process."
        return Finding("failed", "Redis", str(error) or "it does not answer", fix)
    if problems:
        return Finding("failed", "Redis", "it is not set up as the queue needs", "\n".join(problems))
    return Finding("ok", "Redis", "it is set up as the queue needs")


def check_encoder(source: str) -> Finding:
    """This downloads the encoder, if it comes from a hub and is not here yet."""
    if not source:
        return Finding("ok", "encoder", "none is set, so only a word list spots sensitive posts")
    try:
        load_encoder(source)
    except EncoderError as error:
        fix = (
            "Let this machine reach the hub once, or set encoder under [forecast] to a folder that holds one."
        )
        return Finding("failed", "encoder", f"{error} Until it loads, nothing public is written.", fix)
    return Finding("ok", "encoder", f"{source} loads")


def check_dashboard(config: Config, secrets: Secrets) -> Finding:
    interface, token = config.dashboard.interface, secrets.dashboard_token.get_secret_value()
    if problem := token_problem(interface, token, config.dashboard.public_url):
        return Finding("failed", "dashboard", "its pages would be locked", problem)
    if config.dashboard.public_url and not any(settings.commands for settings in config.followed.values()):
        detail = "public_url is set, but no moderator can ask for a sign-in link"
        return Finding("warning", "dashboard", detail, "Set commands = true in a community's section.")
    audience = "those with the token" if token else "this machine only"
    return Finding("ok", "dashboard", f"{interface}, port {config.dashboard.port}, for {audience}")


async def check_addresses(config: Config, secrets: Secrets, *, send_test: bool) -> AsyncIterator[Finding]:
    notice_urls = secrets.notice_urls.get_secret_value().split()
    try:
        webhooks.check(notice_urls, "UPDRAFT_NOTICE_URLS")
    except UpdraftError as error:
        yield Finding("failed", "notices", str(error), "Correct UPDRAFT_NOTICE_URLS, or unset it.")
    else:
        for place, url in enumerate(notice_urls, 1):
            yield await _address(f"notices {place}", url, send_test=send_test)
    given = secrets.alert_urls.get_secret_value()
    try:
        by_community = addresses(given, config.followed)
    except UpdraftError as error:
        yield Finding(
            "failed", "apprise", str(error), f"Correct {VARIABLE}: Apprise URLs, separated by spaces."
        )
        return
    if given and not by_community:
        fix = 'Add "apprise" to the send_to of a signal.'
        yield Finding("warning", "apprise", f"{VARIABLE} is set, but no signal is sent there", fix)
    for name, urls in by_community.items():
        for place, url in enumerate(urls, 1):
            yield await _address(f"{community_label(name)} apprise {place}", url, send_test=send_test)


async def _address(check: str, url: str, *, send_test: bool) -> Finding:
    if not send_test:
        return Finding("ok", check, "the address is well formed; --send-test tries it")
    if await webhooks.send(url, TEST_TITLE, TEST_TEXT):
        return Finding("ok", check, "a test message was sent")
    fix = "Check that the webhook still exists, that its URL is whole, and that this machine can reach it."
    return Finding("failed", check, "the test message was not confirmed", fix)
