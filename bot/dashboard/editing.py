"""Changing a community's settings: reading the form, checking the change, storing it and logging it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import structlog
from multidict import MultiDict
from pydantic import ValidationError

from bot.config.community import CommunitySettings
from bot.config.keys import setting_keys, value_of
from bot.config.overrides import configured_settings, usable_overrides, with_overrides
from bot.config.root import Config
from bot.dashboard.widgets import widget_for
from pipeline.ledger import Ledger, overrides
from pipeline.ledger.overrides import SettingChange

log = structlog.get_logger()

ORIGINAL = "was:"  # With a key, the name of the hidden field that holds the value that the form showed.


class RefusedChangeError(Exception):
    """Nothing was changed."""

    def __init__(self, problems: Mapping[str, str], status: int = 400) -> None:
        self.problems = problems  # By key, or under "" where no one key is at fault.
        self.status = status


def original(key: str, value: object) -> str:
    """Return the hidden field's text for a value that a form shows."""
    widget = widget_for(key, setting_keys()[key])
    return json.dumps(widget.parse(widget.show(value)))


def edited_values(form: MultiDict[str]) -> dict[str, object]:
    """Return the values that the visitor edited, so that an old form cannot undo a colleague's change.

    Raises RefusedChangeError for a value that cannot be read.
    """
    values, problems = {}, {}
    for key, field in setting_keys().items():
        if ORIGINAL + key not in form:
            continue
        try:
            value = widget_for(key, field).parse(form.getall(key, []))
        except ValueError as error:
            problems[key] = str(error)
            continue
        if json.dumps(value) != form[ORIGINAL + key]:
            values[key] = value
    if problems:
        raise RefusedChangeError(problems)
    return values


@dataclass(frozen=True, kw_only=True)
class SettingsEditor:
    """Makes one person's changes in one community."""

    config: Config
    ledger: Ledger
    community: str
    person: str | None  # None for the operator.
    has_full_permissions: bool
    unsupported: Callable[[CommunitySettings], list[str]]  # What the forum or the operator does not provide.
    now: float

    def change(self, values: Mapping[str, object], *, reset: str = "") -> int:
        """Store new values, and return the key `reset` to the config's. Return how many settings changed.

        Raises RefusedChangeError.
        """
        config, community = self.config, self.community
        locked = [key for key in values if config.dashboard.is_locked(key)]
        if locked:
            raise RefusedChangeError(dict.fromkeys(locked, "the operator has locked this setting"), 403)
        with self.ledger.transaction():
            current = usable_overrides(config, community, overrides.stored(self.ledger, community))
            proposed = {key: value for key, value in {**current, **values}.items() if key != reset}
            before, after = with_overrides(config, community, current), self._validate(proposed)
            self._check_allowed(before, after)
            configured = configured_settings(config, community)
            differing = {key: proposed[key] for key in _differences(configured, after) if key in proposed}
            changes = [self._log_entry(key, before, after) for key in _differences(before, after)]
            overrides.replace(self.ledger, community, differing, changes)
        if changes:  # Without the person, since no purge can reach the process's log.
            log.info("settings.changed", community=community, keys=[change.key for change in changes])
        return len(changes)

    def _validate(self, proposed: Mapping[str, object]) -> CommunitySettings:
        try:
            return with_overrides(self.config, self.community, proposed)
        except ValidationError as error:
            problems = {}
            for problem in error.errors():
                key = ".".join(map(str, problem["loc"][:2]))
                problems[key if key in setting_keys() else ""] = problem["msg"].removeprefix("Value error, ")
            raise RefusedChangeError(problems) from None
        except ValueError as error:
            raise RefusedChangeError({"": str(error)}) from None

    def _check_allowed(self, before: CommunitySettings, after: CommunitySettings) -> None:
        if not self.has_full_permissions:
            problems = _needing_full_permissions(before, after)
            if problems:
                raise RefusedChangeError(problems, 403)
        already = self.unsupported(before)
        for problem in self.unsupported(after):
            if problem not in already:
                raise RefusedChangeError({"": problem})

    def _log_entry(self, key: str, before: CommunitySettings, after: CommunitySettings) -> SettingChange:
        widget = widget_for(key, setting_keys()[key])
        old, new = (widget.describe(value_of(settings, key)) for settings in (before, after))
        return SettingChange(self.now, self.person, key, old, new)


def _differences(first: CommunitySettings, second: CommunitySettings) -> list[str]:
    return [key for key in setting_keys() if value_of(first, key) != value_of(second, key)]


def _needing_full_permissions(before: CommunitySettings, after: CommunitySettings) -> dict[str, str]:
    """Return a refusal for each changed key that could make the bot write something new in public."""
    turned_on = {name for name, channel in after.channels.items() if channel.enabled}
    problems = {}
    for key in _differences(before, after):
        section = key.partition(".")[0]
        if section in turned_on:
            problems[key] = "turn on a public channel, or change one that is on"
        elif section == "exclude" and turned_on and set(value_of(before, key)) - set(value_of(after, key)):
            problems[key] = "remove an exclusion while a public channel is on"
    return {key: f"only a moderator with full permissions can {what}" for key, what in problems.items()}
