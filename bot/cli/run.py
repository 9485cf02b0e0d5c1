"""`updraft run`."""

import typer

from bot.cli.options import ConfigPath, DataDir
from pipeline.errors import UpdraftError


def run(config_path: ConfigPath = None, data_dir: DataDir = None) -> None:
    """Follow the configured subreddits: forecast, act, settle and retrain, until stopped."""
    import structlog

    from bot.config.root import load_config
    from bot.config.secrets import load_secrets
    from bot.logs import configure_logging

    config = load_config(config_path, data_dir)
    configure_logging(config.log_level)
    config.require_runnable()
    secrets = load_secrets()
    secrets.require_account()

    from bot.daemon.live import serve
    from bot.daemon.shutdown import run_until_stopped

    try:
        run_until_stopped(serve(config, secrets))
    except UpdraftError:
        raise
    except Exception:  # noqa: BLE001 (the log blanks out secrets, and a bare traceback would not)
        structlog.get_logger().exception("daemon.failed")
        raise typer.Exit(1) from None
