"""The config file, checked whole at start. Secrets are in `bot.config.secrets`."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import PrivateAttr, ValidationError, field_validator, model_validator

from bot.config.alerts import (
    OverlookedSettings,
)
from bot.config.community import CommunitySettings
from bot.config.dashboard import DashboardSettings
from bot.config.reddit import RedditSettings
from pipeline.errors import UpdraftError
from pipeline.ledger import origin
from pipeline.ledger.signals import OVERLOOKED_AFTER_S
from pipeline.names import community_name
from pipeline.settings import ForecastSettings, Section

DEFAULT_PATH = Path("config.toml")

# Their listings hold other subreddits' items, so the place reached in one could never be recorded.
_MIXTURES = {"all", "friends", "mod", "popular"}


class Config(Section):
    data_dir: Path = Path("data")
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    reddit: RedditSettings = RedditSettings()
    forecast: ForecastSettings = ForecastSettings()
    dashboard: DashboardSettings = DashboardSettings()
    subreddits: Mapping[str, CommunitySettings] = {}
    _webhooks: Mapping[str, list[str]] = PrivateAttr({})  # Secrets, so they come from no file.

    @property
    def followed(self) -> Mapping[str, CommunitySettings]:
        """The settings of every community that the bot follows, by name."""
        return self.subreddits

    def require_runnable(self) -> None:
        """What `updraft run` asks beyond a valid file."""
        if not self.subreddits:
            raise UpdraftError(
                "No subreddit is configured. Add a section such as [subreddits.python] to the config."
            )
        self.reddit.require_approval()
        if not self.reddit.sandbox_url and origin.of(self.data_dir):
            raise UpdraftError(
                f"{self.data_dir} holds a demo, with invented scores. Choose another data directory."
            )

    def webhooks(self, community: str) -> list[str]:
        return self._webhooks.get(community, [])

    def with_webhooks(self, by_community: Mapping[str, list[str]]) -> Self:
        config = self.model_copy()
        config._webhooks = by_community
        return config

    @model_validator(mode="after")
    def _overlooked_has_readings(self) -> Self:
        for name, subreddit in self.subreddits.items():
            fresh_for_s = subreddit.overlooked.stale_after.total_seconds()
            in_time = any(OVERLOOKED_AFTER_S <= age_s < fresh_for_s for age_s in self.forecast.read_at_s)
            if subreddit.overlooked != OverlookedSettings() and not in_time:
                raise ValueError(
                    f"subreddits.{name}.overlooked needs an age in forecast.read_at "
                    "that is at least 30m and less than its stale_after"
                )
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

    @field_validator("subreddits", mode="before")
    @classmethod
    def _plain_names(cls, sections: object) -> dict[str, object]:
        if not isinstance(sections, Mapping):
            raise ValueError("give each subreddit a section of its own, such as [subreddits.python]")
        named: dict[str, object] = {}
        for given, section in sections.items():
            name = community_name(given)
            if name in _MIXTURES:
                raise ValueError(f"r/{name} mixes many subreddits. Give each a section of its own")
            if name in named:
                raise ValueError(f"r/{name} is given twice")
            named[name] = section
        return named


def load_config(path: Path | None, data_dir: Path | None = None) -> Config:
    """Without a path: ./config.toml if it exists, or else the defaults."""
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
        raise UpdraftError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise UpdraftError(f"{path} needs fixing:{problems}") from None


def _describe(problem: Mapping[str, Any]) -> str:
    """Names the key and never the value, which could be a misplaced secret."""
    from bot.config.secrets import Secrets  # Slow to load, and a sound config has no need of it.

    if not problem["loc"]:
        return str(problem["msg"]).removeprefix("Value error, ")
    where, key = ".".join(map(str, problem["loc"])), str(problem["loc"][-1]).lower()
    if problem["type"] == "model_type":
        return f"{where}: this is a section, so write [{where}] with its keys below"
    if problem["type"] != "extra_forbidden":
        return f"{where}: {problem['msg'].removeprefix('Value error, ')}"
    if key in Secrets.model_fields:
        return f"{where}: secrets stay out of this file. Set UPDRAFT_{key.upper()} instead"
    sections = Config.model_json_schema()
    keys = {name for section in (sections, *sections["$defs"].values()) for name in section["properties"]}
    if key in keys and key == problem["loc"][-1]:
        return f"{where}: unknown key here. It belongs in another section"
    close = difflib.get_close_matches(key, keys, n=1)
    return f"{where}: unknown key" + (f". Did you mean {close[0]}?" if close else "")
