"""The [instance] section of the config: a PieFed or Lemmy server, and the permission to train on it."""

import re

from pydantic import field_validator
from yarl import URL

from pipeline.errors import UpdraftError
from pipeline.settings import Section

LOOPBACK_HOSTS = frozenset({"127.0.0.1", "localhost"})


class InstanceSettings(Section):
    url: str = ""
    training_permitted: bool = False
    operator: str = ""

    @field_validator("url")
    @classmethod
    def _address_of_a_server(cls, given: str) -> str:
        if not given:
            return ""
        url = URL(given.strip())
        is_only_a_host = url.path == "/" and not (url.user or url.query or url.fragment)
        if not is_only_a_host or not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", url.raw_host or ""):
            raise ValueError('give only the address of the server, such as "https://piefed.example"')
        if url.scheme != ("http" if url.raw_host in LOOPBACK_HOSTS else "https"):
            raise ValueError("use https, or http for a server on this machine")  # It is sent a password.
        return f"{url.scheme}://{url.host_port_subcomponent}"

    @field_validator("operator")
    @classmethod
    def _fits_in_a_header(cls, given: str) -> str:
        if not re.fullmatch(r"[\w@.:+/ -]{0,100}", given, re.ASCII):
            raise ValueError('give a user name or an email address in ASCII, such as "ann@piefed.example"')
        return given.strip()

    @property
    def host(self) -> str:
        """The server's host, with its port if it has one. It is `Item.forum` in the server's items."""
        return self.url.partition("://")[2]

    def community(self, name: str) -> str:
        """Return a community's full name: one with no host of its own is at home on this server."""
        return name if "@" in name else f"{name}@{self.host}"

    def require_permission(self) -> None:
        """Raise UpdraftError unless the operator has stated permission to train, and named themselves."""
        if not self.training_permitted:
            raise UpdraftError(
                f"Updraft trains on what it reads, and an open API is not permission to do so. Ask the "
                f"admin of {self.host}. Once they agree, set training_permitted to true under [instance] "
                "in the config."
            )
        if not self.operator:
            raise UpdraftError(
                "Set operator under [instance] to your user name or email address. It goes in the "
                "User-Agent, so that the server's admin can reach you."
            )
