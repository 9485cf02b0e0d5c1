"""`updraft run`."""

from typing import TYPE_CHECKING

import typer

from bot.cli.options import ConfigPath, DataDir
from pipeline.clock import Clock, WallClock
from pipeline.errors import UpdraftError

if TYPE_CHECKING:
    from bot.config.root import Config
    from bot.config.secrets import Secrets


def run(config_path: ConfigPath = None, data_dir: DataDir = None) -> None:
    """Follow the configured communities: forecast, act, settle and retrain, until stopped."""
    import structlog

    from bot.config.root import load_config
    from bot.config.secrets import load_secrets
    from bot.logs import configure_logging

    config = load_config(config_path, data_dir)
    configure_logging(config.log_level)
    config.require_runnable()
    secrets = load_secrets()
    if config.subreddits:
        secrets.require_reddit_account()

    from bot.daemon.shutdown import run_until_stopped

    try:
        run_until_stopped(serve(config, secrets, WallClock()))
    except UpdraftError:
        raise
    except Exception:  # noqa: BLE001 (the log blanks out secrets, and a bare traceback would not)
        structlog.get_logger().exception("daemon.failed")
        raise typer.Exit(1) from None


async def serve(config: "Config", secrets: "Secrets", clock: Clock) -> None:
    """Run the daemon with the dashboard beside it, until cancelled."""
    from bot.daemon.app import connected
    from bot.dashboard.hosting import serve_for_ever

    async with connected(config, secrets, clock) as daemon:
        await serve_for_ever(daemon.context, secrets.dashboard_token.get_secret_value())
