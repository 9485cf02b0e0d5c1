"""The one HTTP server: the dashboard, and whatever other routes it is given."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.config.root import Config
from bot.dashboard.access import AccessControl, add_security_headers
from bot.dashboard.rendering import compile_templates, error_page
from bot.dashboard.routes import PageRoutes
from pipeline import charts
from pipeline.clock import Clock
from pipeline.engine import Engine
from pipeline.errors import UpdraftError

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
        host = "localhost" if host in {"0.0.0.0", "::"} else f"[{host}]" if ":" in host else host
        return f"http://{host}:{port}/"


@asynccontextmanager
async def serving(
    config: Config,
    engine: Engine,
    interface: str,
    *,
    token: str = "",
    clock: Clock | None = None,
    routes: Iterable[web.AbstractRouteDef] = (),
) -> AsyncIterator[Server]:
    """Yield a server that is not listening yet. Without `clock`, it shows a finished replay.

    Of `routes`, only /healthz is open to those without the token.
    """
    pages = PageRoutes(config, engine, clock)
    access = AccessControl(interface, token, open_paths={*_FILES, "/healthz"})
    app = web.Application(middlewares=[access.middleware, _error_pages], client_max_size=4096)
    app.on_response_prepare.append(add_security_headers)
    app.add_routes([*pages.routes(), *(web.get(path, _file) for path in _FILES), *routes])
    compile_templates()
    await pages.warm_up()
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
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
    except web.HTTPMethodNotAllowed:
        return error_page(405, "Nothing was changed", "The dashboard only shows things.")
