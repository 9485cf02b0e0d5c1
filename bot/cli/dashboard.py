"""`updraft dashboard`."""

from typing import Annotated

import typer

from bot.cli.options import ConfigPath, DataDir
from pipeline.errors import UpdraftError

Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, metavar="N", help="In place of the config's. 0 takes any free port."),
]


def dashboard(port: Port = None, config_path: ConfigPath = None, data_dir: DataDir = None) -> None:
    """Serve the dashboard alone, as after a replay. `run` and `demo` serve it themselves."""
    import asyncio

    from bot.config.root import load_config
    from bot.config.secrets import load_secrets
    from bot.daemon.shutdown import run_until_stopped
    from bot.dashboard.access import token_problem
    from bot.dashboard.server import CannotListenError, serving
    from bot.logs import configure_logging
    from pipeline.engine import Engine
    from pipeline.ledger import Ledger

    config = load_config(config_path, data_dir)
    configure_logging("warning")
    token = load_secrets().dashboard_token.get_secret_value()
    interface = config.dashboard.interface
    if problem := token_problem(interface, token, config.dashboard.public_url):
        raise UpdraftError(problem)

    async def serve() -> None:
        with Ledger(config.data_dir, create=False) as ledger:
            async with serving(config, Engine(ledger, config.forecast), interface, token=token) as server:
                address = await server.listen(config.dashboard.port if port is None else port)
                typer.echo(f"Dashboard: {address}  Ctrl-C stops.")
                await asyncio.Future()

    try:
        run_until_stopped(serve())
    except CannotListenError as error:
        raise UpdraftError(f"{error} Choose another port with --port.") from None
