"""`updraft doctor`."""

from typing import Annotated

import typer

from bot.cli.options import AsJson, ConfigPath, DataDir, print_json
from bot.findings import Finding
from bot.terminal import printable

SendTest = Annotated[
    bool,
    typer.Option(
        "--send-test", help="Send a test message to the moderators and to each chat address in use."
    ),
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

    from bot.doctor import check_all
    from bot.logs import configure_logging, redacted

    configure_logging("error")
    findings = []

    async def examine() -> None:
        async for raw in check_all(config_path, data_dir, send_test=send_test):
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


def _show(finding: Finding) -> None:
    lines = [f"{finding.check}: {finding.detail}"]
    if finding.fix:
        lines += f"Fix: {finding.fix}".splitlines()
    text = "\n        ".join(map(printable, lines))  # Some of it comes from the forum.
    typer.echo(typer.style(f"{finding.status:8}", fg=_COLOURS[finding.status]) + text)
