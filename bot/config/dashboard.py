"""The [dashboard] section of the config."""

import os

from pydantic import Field

from pipeline.settings import Section

LOOPBACK = frozenset({"127.0.0.1", "::1", "localhost"})


class DashboardSettings(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8470, ge=0, le=65535)  # 0 takes any free one.

    @property
    def interface(self) -> str:
        """A container shares its config with the host, so it names its own interface in the environment."""
        return os.environ.get("UPDRAFT_DASHBOARD_HOST") or self.host
