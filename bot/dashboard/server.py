"""The one HTTP server: the dashboard's pages, and the daemon's /healthz and /metrics."""

import os
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.config.root import Config
from bot.daemon import probes
from bot.daemon.context import Context
from bot.dashboard.access import AccessControl, add_security_headers
from bot.dashboard.context import NotFoundError
from bot.dashboard.rendering import compile_templates, error_page
from bot.dashboard.routes import PageRoutes
from bot.dashboard.sessions import Sessions
from bot.dashboard.teams import Teams
from pipeline import charts
from pipeline.clock import DAY, WallClock
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.ledger.connection import is_outage

_MAX_FORM_BYTES = 256 * 1024
_MAX_ADDRESS_BYTES = 64 * 1024  # The address holds the drafts that are being compared.
_STATIC = Path(__file__).with_name("static")
_FILES = {
    "/static/charts.css": ("text/css", charts.STYLE),
    "/static/style.css": ("text/css", (_STATIC / "style.css").read_text(encoding="utf-8")),
    "/static/icon.svg": ("image/svg+xml", (_STATIC / "icon.svg").read_text(encoding="utf-8")),
}


class CannotListenError(UpdraftError):
    """The port is taken, or the interface is not this machine's."""


class Server:
    def __init__(self, runner: web.AppRunner, interface: str) -> None:
        self._runner, self._interface = runner, interface

    async def listen(self, port: int) -> str:
        """Returns the address to open. May be tried again after it fails."""
        listener = web.TCPSite(self._runner, self._interface, port)
        try:
            await listener.start()
        except (OSError, UnicodeError) as error:
            await listener.stop()
            code = getattr(error, "errno", None) or 0
            why = os.strerror(code).lower() if code > 0 else "no such host"
            raise CannotListenError(f"Cannot listen on {self._interface}, port {port}: {why}.") from None
        host, port, *_ = self._runner.addresses[0]
        if host in {"0.0.0.0", "::"}:
            host = "localhost"
        return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


@asynccontextmanager
async def serving(
    config: Config, engine: Engine, interface: str, *, token: str = "", daemon: Context | None = None
) -> AsyncIterator[Server]:
    """Yield a server that is not listening yet.

    With a daemon it also serves /healthz and /metrics. Without one it shows a finished record, and has no
    forum to ask who the moderators are, so only the operator can sign in.
    """
    clock = daemon.clock if daemon else WallClock()
    teams = Teams(daemon.forums if daemon else {}, clock)
    pages = PageRoutes(config, engine, teams, daemon)
    access = AccessControl(
        public_url=config.dashboard.public_url,
        interface=interface,
        token=token,
        sessions=Sessions(engine.ledger, clock, token, config.forecast.retention_days * DAY),
        teams=teams,
        open_paths={*_FILES, "/healthz"},
        operator_paths={"/metrics"},
    )
    app = web.Application(middlewares=[_error_pages, access.middleware], client_max_size=_MAX_FORM_BYTES)
    app.on_response_prepare.append(add_security_headers)
    app.add_routes([*pages.routes(), *(web.get(path, _file) for path in _FILES)])
    if daemon:
        app.add_routes(probes.routes(config.data_dir, clock))
    compile_templates()
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, max_line_size=_MAX_ADDRESS_BYTES)
    await runner.setup()
    try:
        yield Server(runner, interface)
    finally:
        await runner.cleanup()


async def _file(request: web.Request) -> web.Response:
    kind, text = _FILES[request.path]
    return web.Response(text=text, content_type=kind)


@web.middleware
async def _error_pages(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPNotFound:
        return error_page(404, "Not found", "There is no such page.")
    except NotFoundError as error:
        return error_page(404, "Not found", str(error))
    except web.HTTPMethodNotAllowed:
        return error_page(405, "Nothing was changed", "This page takes no form.")
    except web.HTTPRequestEntityTooLarge:
        return error_page(413, "Nothing was changed", "That form is too long.")
    except UpdraftError as error:
        return error_page(400, "That did not work", str(error))
    except sqlite3.Error as error:
        if not is_outage(error):
            raise
        return error_page(503, "That did not work", f"Updraft cannot use its database: {error}.")
