"""`updraft doctor`."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import AsJson, ConfigPath, DataDir, print_json
from bot.findings import Finding
from bot.terminal import printable
from pipeline.errors import UpdraftError

SendTest = Annotated[
    bool, typer.Option("--send-test", help="Send a test message by modmail and to each chat address in use.")
]

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": None}


def doctor(
    send_test: SendTest = False,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Check the whole setup, and say how to fix each failure. Exits with 1 if there is one."""
    import asyncio

    from bot.logs import configure_logging, redacted

    configure_logging("error")
    findings = []

    async def examine() -> None:
        async for raw in _findings(config_path, data_dir, send_test=send_test):
            findings.append(Finding(raw.status, raw.check, redacted(raw.detail), redacted(raw.fix)))
            if not as_json:
                _show(findings[-1])

    asyncio.run(examine())
    failures = sum(finding.status == "failed" for finding in findings)
    if as_json:
        print_json({"ok": not failures, "checks": findings})
    else:
        typer.echo(f"\n{failures} to fix." if failures else "\nReady for `updraft run`.")
    raise typer.Exit(int(failures > 0))


async def _findings(path: Path | None, data_dir: Path | None, *, send_test: bool) -> AsyncIterator[Finding]:
    from bot import doctor as surroundings
    from bot.config.root import DEFAULT_PATH, load_config
    from bot.config.secrets import load_secrets
    from bot.forums.reddit.checks import check_reddit

    if not (file := path or DEFAULT_PATH).exists():
        yield Finding("failed", "config", f"there is no {file}", "Write one with `updraft init`.")
        return
    try:
        config, secrets = load_config(path, data_dir), load_secrets()
    except UpdraftError as error:
        yield Finding("failed", "config", "it cannot be used", str(error))
        return
    try:
        config.require_runnable()
    except UpdraftError as error:
        yield Finding("failed", "config", "`updraft run` would not start", str(error))
    else:
        yield Finding("ok", "config", f"{file} is valid")
    for finding in surroundings.check_ledger(config):
        yield finding
    yield await surroundings.check_redis(secrets.redis_url.get_secret_value())
    yield surroundings.check_dashboard(config, secrets)
    for checks in (check_reddit, surroundings.check_addresses):
        async for finding in checks(config, secrets, send_test=send_test):
            yield finding


def _show(finding: Finding) -> None:
    lines = [f"{finding.check}: {finding.detail}", *f"{finding.fix and 'Fix: '}{finding.fix}".splitlines()]
    text = "\n        ".join(printable(line) for line in lines)  # Some is Reddit's.
    typer.echo(typer.style(f"{finding.status:8}", fg=_COLOURS[finding.status]) + text)
