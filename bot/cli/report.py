"""`updraft report`."""

import time
from typing import Annotated

import typer

from bot.cli.options import AsJson, Communities, ConfigPath, DataDir, print_json
from pipeline.errors import UpdraftError
from pipeline.names import match_community
from pipeline.periods import DEFAULT_DAYS, MAX_DAYS


def report(
    days: Annotated[
        int,
        typer.Option(
            min=1, max=MAX_DAYS, metavar="N", help="The period: so many days, up to the newest settled item."
        ),
    ] = DEFAULT_DAYS,
    subreddits: Communities = None,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Print the moderators' digest, what the bot said or would have said, and the forecasts' record."""
    from bot.cli.scorecard import show_scorecards
    from bot.config.overrides import effective_settings
    from bot.config.root import load_config
    from bot.forums.naming import community_label
    from bot.logs import configure_logging
    from pipeline.ledger import Ledger, items, origin

    config = load_config(config_path, data_dir)
    configure_logging("warning")
    with Ledger(config.data_dir, create=False) as ledger:
        known = items.communities(ledger)
        names = [match_community(name, known) for name in subreddits or known]
        unknown = [name for name in names if name not in known]
        if unknown:
            raise UpdraftError(f"The ledger holds nothing from {community_label(unknown[0])}.")

        from bot.digest.contents import gather
        from bot.digest.text import TERMINAL, write

        settings = {name: effective_settings(config, ledger, name) for name in names}
        digests = [gather(ledger, name, days, settings[name], time.time()) for name in names]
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
        typer.echo(write(digest, TERMINAL, settings[digest.community].time_zone))
        show_scorecards(digest.evaluations)
    if not digests:
        typer.echo("The ledger holds no items yet.")
