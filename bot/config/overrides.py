"""A community's effective settings: its section of the config, with its moderators' changes laid over it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from bot.config.community import CommunitySettings
from bot.config.keys import setting_keys
from bot.config.root import Config
from pipeline.ledger import Ledger, overrides

_DEFAULTS = CommunitySettings()


class _Cached(NamedTuple):
    config: Config
    overrides: Mapping[str, object]
    settings: CommunitySettings


_cache: dict[str, _Cached] = {}  # By community.


def configured_settings(config: Config, community: str) -> CommunitySettings:
    """Return a community's section of the config, or the defaults if it has none."""
    return config.followed.get(community, _DEFAULTS)


def effective_settings(config: Config, ledger: Ledger, community: str) -> CommunitySettings:
    """Return the settings in force now. It costs one small query, so call it at each use.

    An override is ignored if the operator has since locked its key, or has changed the config so that it
    is no longer valid.
    """
    stored = overrides.stored(ledger, community)
    if not stored:
        return configured_settings(config, community)
    cached = _cache.get(community)
    if cached is None or cached.config is not config or cached.overrides != stored:
        settings = with_overrides(config, community, usable_overrides(config, community, stored))
        cached = _cache[community] = _Cached(config, stored, settings)
    return cached.settings


def with_overrides(config: Config, community: str, values: Mapping[str, object]) -> CommunitySettings:
    """Lay values over a community's section, and check the result as the config file is checked.

    Raises ValueError, or pydantic's ValidationError, which is one.
    """
    section = configured_settings(config, community).model_dump(exclude_unset=True)
    for key, value in values.items():
        name, _, field = key.partition(".")
        section[name] = {**section.get(name, {}), field: value} if field else value
    settings = CommunitySettings.model_validate(section)
    config.check_community(community, settings)
    return settings


def usable_overrides(config: Config, community: str, stored: Mapping[str, object]) -> dict[str, object]:
    """Return the stored overrides that are unlocked, and valid under this config."""
    unlocked = {
        key: value
        for key, value in stored.items()
        if key in setting_keys() and not config.dashboard.is_locked(key)
    }
    with suppress(ValueError):
        with_overrides(config, community, unlocked)
        return unlocked
    # Key by key, so that one outdated value cannot undo another, such as a channel being turned off.
    valid: dict[str, object] = {}
    for key, value in unlocked.items():
        with suppress(ValueError):
            with_overrides(config, community, valid | {key: value})
            valid[key] = value
    return valid
