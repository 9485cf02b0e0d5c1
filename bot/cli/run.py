"""`updraft run`."""

from typing import TYPE_CHECKING

import typer

from bot.cli.options import ConfigPath, DataDir
from pipeline.errors import UpdraftError

if TYPE_CHECKING:
    from bot.config import Config


def run(config_path: ConfigPath = None, data_dir: DataDir = None) -> None:
    """Follow the configured subreddits: forecast, act, settle and retrain, until stopped."""
    import structlog

    from bot.config import load_config
    from bot.logs import configure_logging
    from bot.secrets import load_secrets

    config = load_config(config_path, data_dir)
    configure_logging(config.log_level)
    _check(config)
    secrets = load_secrets()
    secrets.require_account()

    from bot.daemon.live import serve
    from bot.daemon.signals import run_until_stopped

    try:
        run_until_stopped(serve(config, secrets))
    except UpdraftError:
        raise
    except Exception:  # noqa: BLE001 (the log blanks out secrets, and a bare traceback would not)
        structlog.get_logger().exception("daemon.failed")
        raise typer.Exit(1) from None


def _check(config: "Config") -> None:
    from pipeline.ledger import origin

    if not config.subreddits:
        raise UpdraftError(
            "No subreddit is configured. Add a section such as [subreddits.python] to the config."
        )
    reddit = config.reddit
    if reddit.sandbox_url:
        return
    if unstated := [key for key in ("api_access_approved", "training_permitted") if not getattr(reddit, key)]:
        raise UpdraftError(
            "Reddit requires approved API access, and permission to train on its content. "
            f"Once you have both, set {' and '.join(unstated)} to true under [reddit] in the config. "
            "`updraft demo` and `updraft replay` need neither."
        )
    if not reddit.operator:
        raise UpdraftError(
            "Set operator under [reddit] to your Reddit name. Reddit asks for it in the User-Agent."
        )
    if origin.of(config.data_dir):
        raise UpdraftError(
            f"{config.data_dir} holds a demo, with invented scores. Choose another data directory."
        )
