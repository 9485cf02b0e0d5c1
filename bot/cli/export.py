"""`updraft export`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import AsJson, Communities, ConfigPath, DataDir, print_json


def export(
    out: Annotated[Path, typer.Argument(help="The file to write: .csv, .jsonl or .parquet.", dir_okay=False)],
    actions: Annotated[bool, typer.Option("--actions", help="Write actions instead of forecasts.")] = False,
    communities: Communities = None,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Write every forecast, or every action, with its outcome. The daemon may be running."""
    from bot.cli.output import check_output, replacing
    from bot.config.root import load_config
    from bot.forums.naming import community_label, link
    from pipeline.errors import UpdraftError
    from pipeline.export import ACTIONS, FORECASTS, action_tables, forecast_tables, writer_for
    from pipeline.ledger import Ledger, items
    from pipeline.ledger.archive import Table
    from pipeline.names import match_community

    write = writer_for(out)
    config = load_config(config_path, data_dir)
    check_output(out, config.data_dir, [config_path])
    schema, tables_of = (ACTIONS, action_tables) if actions else (FORECASTS, forecast_tables)
    rows = 0

    def tables(ledger: Ledger, names: list[str]) -> Iterator[Table]:
        nonlocal rows
        for name in names:
            for table in tables_of(ledger, name, link):
                rows += len(table["name"])
                yield table

    with Ledger.snapshot(config.data_dir) as ledger:
        recorded = items.communities(ledger)
        chosen = sorted({match_community(name, recorded) for name in communities or []})
        for name in chosen:
            if name not in recorded:
                raise UpdraftError(f"The ledger holds nothing of {community_label(name)}.")
        with replacing(out) as file:
            write(file, schema, tables(ledger, chosen or recorded))
    if as_json:
        print_json({"file": str(out), "rows": rows})
    else:
        typer.echo(f"Wrote {rows:,} {'row' if rows == 1 else 'rows'} to {out}.")
