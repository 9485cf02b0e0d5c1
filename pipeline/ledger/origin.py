"""Marks the ledger of a demo, whose early scores are invented, so that it is never taken for a real one."""

from pathlib import Path
from typing import Literal

from pipeline.ledger import meta
from pipeline.ledger.connection import FILE_NAME, Ledger

Origin = Literal["generated", "files"]


def mark(data_dir: Path, origin: Origin) -> None:
    with Ledger(data_dir) as ledger:
        meta.put(ledger, "demo", origin)


def of(data_dir: Path) -> Origin | None:
    """Return what the demo played, or None if this is not a demo's directory."""
    if not (data_dir / FILE_NAME).exists():
        return None
    with Ledger(data_dir) as ledger:
        origin: Origin | None = meta.get(ledger, "demo")
        return origin
