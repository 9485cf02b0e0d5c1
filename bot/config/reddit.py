"""The [reddit] section of the config, in which the operator states what Reddit has approved."""

import re
from urllib.parse import urlsplit

from pydantic import field_validator

from pipeline.errors import UpdraftError
from pipeline.settings import Section

# Their listings hold other subreddits' items, so the place reached in one could never be recorded.
_MIXTURES = {"all", "friends", "mod", "popular"}


def check_subreddit(name: str) -> None:
    """Raise ValueError if the bot cannot follow a community of this name on Reddit."""
    if "@" in name:
        raise ValueError(f"{name} is on PieFed or Lemmy, so its section belongs under [communities]")
    if name in _MIXTURES:
        raise ValueError(f"r/{name} mixes many subreddits. Give each a section of its own")


class RedditSettings(Section):
    api_access_approved: bool = False
    training_permitted: bool = False
    operator: str = ""
    sandbox_url: str = ""

    @field_validator("operator")
    @classmethod
    def _user_name(cls, given: str) -> str:
        if not (match := re.fullmatch(r"(?:/?u/)?([\w-]*)", given.strip(), re.ASCII)):
            raise ValueError("give a Reddit user name")
        return match[1]

    @field_validator("sandbox_url")
    @classmethod
    def _on_this_machine(cls, url: str) -> str:
        # Credentials are sent there, and it lifts the need for Reddit's approval.
        if url and urlsplit(url).hostname not in {"127.0.0.1", "::1", "localhost"}:
            raise ValueError('give an address on this machine, such as "http://127.0.0.1:8000"')
        return url.rstrip("/")

    @property
    def may_read(self) -> bool:
        return self.api_access_approved or bool(self.sandbox_url)

    def require_approval(self) -> None:
        if self.sandbox_url:
            return
        if unstated := [
            key for key in ("api_access_approved", "training_permitted") if not getattr(self, key)
        ]:
            raise UpdraftError(
                "Reddit requires approved API access, and permission to train on its content. "
                f"Once you have both, set {' and '.join(unstated)} to true under [reddit] in the config. "
                "`updraft demo` and `updraft replay` need neither."
            )
        if not self.operator:
            raise UpdraftError(
                "Set operator under [reddit] to your Reddit name. Reddit asks for it in the User-Agent."
            )
