"""The config file, checked whole at start. Secrets are in `bot.config.secrets`."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError, ValidationInfo, field_validator, model_validator

from bot.config.alerts import (
    OverlookedSettings,
)
from bot.config.community import CommunitySettings
from bot.config.dashboard import DashboardSettings
from bot.config.instance import InstanceSettings
from bot.config.reddit import RedditSettings, check_subreddit
from pipeline.errors import UpdraftError
from pipeline.ledger import origin
from pipeline.ledger.signals import OVERLOOKED_AFTER_S
from pipeline.names import community_name
from pipeline.settings import ForecastSettings, Section

DEFAULT_PATH = Path("config.toml")


class Config(Section):
    data_dir: Path = Path("data")
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    reddit: RedditSettings = RedditSettings()
    instance: InstanceSettings = InstanceSettings()
    forecast: ForecastSettings = ForecastSettings()
    dashboard: DashboardSettings = DashboardSettings()
    subreddits: Mapping[str, CommunitySettings] = {}
    communities: Mapping[str, CommunitySettings] = {}  # On the instance, by their names in the file.

    @property
    def followed(self) -> Mapping[str, CommunitySettings]:
        """The settings of every community that the bot follows, on any forum, by its full name."""
        on_instance = {self.instance.community(name): settings for name, settings in self.communities.items()}
        return {**self.subreddits, **on_instance} if on_instance else self.subreddits

    @property
    def instance_token_file(self) -> Path:
        """Where the bot's sign-in to the instance is kept, since servers allow few sign-ins an hour."""
        return self.data_dir / "instance-token"

    def section_of(self, community: str) -> str:
        """Return the heading of a followed community's section, such as "subreddits.python"."""
        written = [name for name in self.communities if self.instance.community(name) == community]
        table, name = ("communities", written[0]) if written else ("subreddits", community)
        is_bare_key = re.fullmatch(r"[\w-]+", name, re.ASCII)
        return f"{table}.{name}" if is_bare_key else f'{table}."{name}"'

    def require_runnable(self) -> None:
        """Raise UpdraftError unless the config has what `updraft run` needs beyond being valid."""
        if not self.followed:
            raise UpdraftError(
                "No community is configured. Add a section such as [communities.gardening] or "
                "[subreddits.python] to the config, or write one with `updraft init`."
            )
        if self.subreddits:
            self.reddit.require_approval()
        if self.communities:
            self.instance.require_permission()
        if (self.communities or not self.reddit.sandbox_url) and origin.of(self.data_dir):
            raise UpdraftError(
                f"{self.data_dir} holds a demo, with invented scores. Choose another data directory."
            )

    def check_community(self, name: str, settings: CommunitySettings) -> None:
        """Raise ValueError if a community's settings do not fit the rest of the config."""
        if not self.forecast.encoder and settings.lacks_consent:
            raise ValueError(
                'with encoder = "", only a word list spots sensitive posts. To allow flair or replies '
                f"anyway, set public_without_encoder = true under [{self.section_of(name)}]"
            )
        fresh_for_s = settings.overlooked.stale_after.total_seconds()
        in_time = any(OVERLOOKED_AFTER_S <= age_s < fresh_for_s for age_s in self.forecast.read_at_s)
        if settings.overlooked.model_dump() != OverlookedSettings().model_dump() and not in_time:
            raise ValueError(
                f"{self.section_of(name)}.overlooked needs an age in forecast.read_at "
                "that is at least 30m and less than its stale_after"
            )

    @model_validator(mode="after")
    def _communities_fit(self) -> Self:
        if self.communities and not self.instance.url:
            raise ValueError("[communities.NAME] is for PieFed and Lemmy, so it needs a url under [instance]")
        if len(self.followed) < len(self.subreddits) + len(self.communities):
            raise ValueError("communities: one is given twice, with and without its host")
        for name, settings in self.followed.items():
            self.check_community(name, settings)
        return self

    @model_validator(mode="after")
    def _readings_precede_settling(self) -> Self:
        forecast = self.forecast
        if "read_at" in forecast.model_fields_set and any(
            a >= forecast.settle_after for a in forecast.read_at
        ):
            raise ValueError("forecast.read_at: give ages that are less than settle_after")
        return self

    @field_validator("data_dir")
    @classmethod
    def _from_home(cls, given: Path) -> Path:
        try:
            return given.expanduser()
        except RuntimeError:
            raise ValueError("there is no such home directory") from None

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: object) -> str:
        return str(level).lower()

    @field_validator("subreddits", "communities", mode="before")
    @classmethod
    def _normalise_names(cls, sections: object, field: ValidationInfo) -> dict[str, object]:
        if not isinstance(sections, Mapping):
            raise ValueError(f"give each a section of its own, such as [{field.field_name}.python]")
        named: dict[str, object] = {}
        for written, section in sections.items():
            name = community_name(written)
            if name in named:
                raise ValueError(f"{name} is given twice")
            if field.field_name == "subreddits":
                check_subreddit(name)
            named[name] = section
        return named


def load_config(path: Path | None, data_dir: Path | None = None) -> Config:
    """Read and check a config. Without a path, take ./config.toml if it exists, or else the defaults."""
    if path is None and DEFAULT_PATH.exists():
        path = DEFAULT_PATH
    config = _read(path) if path else Config()
    # Relative to the file, so that a command finds the same ledger from any directory.
    beside_file = (path.parent if path else Path()) / config.data_dir
    return config.model_copy(update={"data_dir": data_dir or beside_file})


def _read(path: Path) -> Config:
    try:
        # Text copied from a web page brings no-break spaces, which nobody could find from an error.
        text = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
        return Config.model_validate(tomllib.loads(text))
    except OSError as error:
        raise UpdraftError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UpdraftError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = ". Put the keys of both under one heading." if "twice" in str(error) else ""
        raise UpdraftError(f"{path} is not valid TOML: {error}{hint}") from None
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise UpdraftError(f"{path} needs fixing:{problems}") from None


def _describe(problem: Mapping[str, Any]) -> str:
    """Put one of pydantic's errors in words. Never quote the value, which could be a misplaced secret."""
    from bot.config.secrets import Secrets  # Slow to load, and a sound config has no need of it.

    if not problem["loc"]:
        return str(problem["msg"]).removeprefix("Value error, ")
    where, key = ".".join(map(str, problem["loc"])), str(problem["loc"][-1]).lower()
    if problem["type"] == "model_type":
        return f"{where}: this is a section, so write [{where}] with its keys below"
    if problem["type"] != "extra_forbidden":
        return f"{where}: {problem['msg'].removeprefix('Value error, ')}"
    for secret in (f"{problem['loc'][0]}_{key}", key):  # The first is for [instance].
        if secret in Secrets.model_fields:
            return f"{where}: secrets stay out of this file. Set UPDRAFT_{secret.upper()} instead"
    sections = Config.model_json_schema()
    keys = {name for section in (sections, *sections["$defs"].values()) for name in section["properties"]}
    if key in keys and key == problem["loc"][-1]:
        return f"{where}: unknown key here. It belongs in another section"
    close = difflib.get_close_matches(key, keys, n=1)
    return f"{where}: unknown key" + (f". Did you mean {close[0]}?" if close else "")
