"""`updraft report`."""

from typing import Annotated

import typer

from bot.cli.options import AsJson, ConfigPath, DataDir, Subreddits, print_json
from pipeline.errors import UpdraftError
from pipeline.names import community_name


def report(
    days: Annotated[
        int, typer.Option(min=1, max=3650, metavar="N", help="Back from the last settled item.")
    ] = 7,
    subreddits: Subreddits = None,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Print the moderators' digest and the forecasts' record."""
    from bot.cli.scorecard import show_scorecards
    from bot.config.root import load_config
    from bot.forums.naming import community_label
    from bot.logs import configure_logging
    from pipeline.clock import DAY
    from pipeline.ledger import Ledger, items, origin

    config = load_config(config_path, data_dir)
    configure_logging("warning")
    with Ledger(config.data_dir, create=False) as ledger:
        known = items.communities(ledger)
        names = [community_name(name) for name in subreddits or known]
        if unknown := [name for name in names if name not in known]:
            raise UpdraftError(f"The ledger holds nothing from {community_label(unknown[0])}.")

        from bot.digest.contents import gather
        from bot.digest.text import write

        digests = [gather(ledger, name, days * DAY, config.followed.get(name)) for name in names]
    demo = origin.of(config.data_dir)
    if as_json:
        print_json({"demo": demo, "communities": digests})
        return
    if demo:
        typer.echo(
            "From a demo: early scores are invented"
            + (", and the community is generated.\n" if demo == "generated" else ".\n")
        )
    for digest in digests:
        typer.echo(write(digest))
        show_scorecards(digest.evaluations)
    if not digests:
        typer.echo("The ledger holds no items yet.")
