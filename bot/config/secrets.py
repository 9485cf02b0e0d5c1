"""Secrets, from UPDRAFT_* variables, a .env file, or files of the same names in a secrets folder."""

import io
import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from dotenv import dotenv_values
from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.logs import conceal
from pipeline.errors import UpdraftError

_PREFIX = "UPDRAFT_"


class Secrets(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, extra="ignore")

    client_id: str = ""
    client_secret: SecretStr = SecretStr("")
    username: str = ""
    password: SecretStr = SecretStr("")
    refresh_token: SecretStr = SecretStr("")
    instance_username: str = ""
    instance_password: SecretStr = SecretStr("")
    redis_url: SecretStr = SecretStr("")
    notice_urls: SecretStr = SecretStr("")
    alert_urls: SecretStr = SecretStr("")
    dashboard_token: SecretStr = SecretStr("")

    def require_reddit_account(self) -> None:
        """Raise UpdraftError unless the app, and a password or refresh token, are set."""
        account = [] if self.refresh_token else ["username", "password"]
        self._require("client_id", "client_secret", *account)

    def require_whole_instance_account(self) -> None:
        """Raise UpdraftError if only half of it is set. An instance can be read with no account."""
        if self.instance_username or self.instance_password:
            self._require("instance_username", "instance_password")

    def _require(self, *names: str) -> None:
        missing = [_PREFIX + name.upper() for name in names if not getattr(self, name)]
        if missing:
            raise UpdraftError(f"Set {', '.join(missing)}, in .env, in the environment or as secret files.")


def load_secrets() -> Secrets:
    """Take each secret from the environment, else .env, else the secrets folder, and hide it in logs."""
    folder = Path(os.environ.get("UPDRAFT_SECRETS_DIR", "/run/secrets"))
    try:
        secrets = Secrets(_secrets_dir=folder if folder.is_dir() else None, **_from_dotenv())
    except (OSError, ValueError) as error:
        raise UpdraftError(f"Cannot read the secrets in .env or {folder}: {type(error).__name__}.") from None
    conceal(*(value.get_secret_value() for _, value in secrets if isinstance(value, SecretStr)))
    conceal_password_in(secrets.redis_url.get_secret_value())
    return secrets


def _from_dotenv() -> dict[str, Any]:
    """Return the secrets that .env decides, by field. A `$` in one is never taken for a variable."""
    names = {_PREFIX + field.upper(): field for field in Secrets.model_fields}
    if os.environ.get("UPDRAFT_RAW_ENV_FILE"):
        # Compose passes on the lines of .env as they are, quotes and all. They are read as on the host.
        text = "\n".join(f"{name}={os.environ[name]}" for name in names if name in os.environ)
        values = dotenv_values(stream=io.StringIO(text), interpolate=False)
        return {names[name]: value for name, value in values.items() if os.environ.get(name)}
    values = dotenv_values(".env", interpolate=False, encoding="utf-8-sig")
    stated = {name.upper(): value for name, value in values.items() if value}
    return {
        field: stated[name] for name, field in names.items() if name in stated and not os.environ.get(name)
    }


def conceal_password_in(url: str) -> None:
    try:
        password = urlsplit(url).password or ""
    except ValueError:
        return  # Opening the queue reports a malformed URL.
    conceal(password, unquote(password))
