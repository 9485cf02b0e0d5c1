"""Secrets, from UPDRAFT_* variables, a .env file, or files of the same names in a secrets folder."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.logs import conceal
from pipeline.errors import UpdraftError


class Secrets(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="UPDRAFT_", env_ignore_empty=True, extra="ignore")

    client_id: str = ""
    client_secret: SecretStr = SecretStr("")
    username: str = ""
    password: SecretStr = SecretStr("")
    refresh_token: SecretStr = SecretStr("")
    redis_url: SecretStr = SecretStr("")
    notice_urls: SecretStr = SecretStr("")
    alert_urls: SecretStr = SecretStr("")
    dashboard_token: SecretStr = SecretStr("")

    def require_account(self) -> None:
        needed = ["client_id", "client_secret", *([] if self.refresh_token else ["username", "password"])]
        if missing := [f"UPDRAFT_{name.upper()}" for name in needed if not getattr(self, name)]:
            raise UpdraftError(f"Set {', '.join(missing)}, in the environment or as secret files.")


def load_secrets() -> Secrets:
    folder = Path(os.environ.get("UPDRAFT_SECRETS_DIR", "/run/secrets"))
    try:
        secrets = Secrets(_env_file=".env", _secrets_dir=folder if folder.is_dir() else None)
    except (OSError, ValueError) as error:
        raise UpdraftError(f"Cannot read the secrets in .env or {folder}: {type(error).__name__}.") from None
    conceal(*(value.get_secret_value() for _, value in secrets if isinstance(value, SecretStr)))
    conceal_password_in(secrets.redis_url.get_secret_value())
    return secrets


def conceal_password_in(url: str) -> None:
    try:
        password = urlsplit(url).password or ""
    except ValueError:
        return  # Opening the queue reports a malformed URL.
    conceal(password, unquote(password))
