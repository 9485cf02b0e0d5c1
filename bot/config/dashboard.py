"""The [dashboard] section of the config."""

import os

from pydantic import Field, HttpUrl, ValidationError, field_validator

from bot.config.keys import setting_keys
from pipeline.settings import Section

LOOPBACK = frozenset({"127.0.0.1", "::1", "localhost"})


class DashboardSettings(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8470, ge=0, le=65535)  # 0 takes any free one.
    public_url: str = ""  # Where moderators reach the dashboard. Without it, they get no sign-in links.
    locked: tuple[str, ...] = ()  # Keys or sections that cannot be changed on the settings page.

    @property
    def interface(self) -> str:
        """A container shares its config with the host, so it names its own interface in the environment."""
        return os.environ.get("UPDRAFT_DASHBOARD_HOST") or self.host

    def is_locked(self, key: str) -> bool:
        """Return whether a dotted key, such as "flair.text", or its section is locked."""
        if key == "flair.tiers" and {"flair.text", "flair.template_id"} & {*self.locked}:
            return True  # A tier has its own text and template, which would replace the locked ones.
        return key in self.locked or key.partition(".")[0] in self.locked

    @field_validator("public_url")
    @classmethod
    def _origin_only(cls, given: str) -> str:
        if not given:
            return ""
        advice = 'give the scheme and host alone, such as "https://updraft.example"'
        try:
            url = HttpUrl(given)
        except ValidationError:
            raise ValueError(advice) from None
        if url.path != "/" or url.query or url.fragment or url.username or url.password:
            raise ValueError(advice)
        return str(url).removesuffix("/")

    @field_validator("locked")
    @classmethod
    def _known_keys(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        known = {name for key in setting_keys() for name in (key, key.partition(".")[0])}
        for key in given:
            if key not in known:
                raise ValueError(f'"{key}" is not on the settings page. Name a key such as "flair.enabled"')
        return given
