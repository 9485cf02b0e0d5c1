"""The pages' routes. Pages render on a thread with a read-only connection, so the daemon never waits."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import structlog
from aiohttp import web

from bot.config.root import Config
from bot.dashboard.context import NotFoundError, PageContext
from bot.dashboard.pages import actions, health, item, now, record, what_if
from bot.dashboard.rendering import error_page, html_response, render
from pipeline.clock import Clock, WallClock
from pipeline.drafts import draft
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.ledger import Ledger, registry

log = structlog.get_logger()

Page = Callable[[PageContext], dict[str, Any]]

_PAGES: dict[str, tuple[str, Page]] = {
    "/": ("now", now.page),
    "/item/{name}": ("item", item.page),
    "/record": ("record", record.page),
    "/what-if": ("what_if", what_if.page),
    "/actions": ("actions", actions.page),
    "/health": ("health", health.page),
}


class PageRoutes:
    def __init__(self, config: Config, engine: Engine, clock: Clock | None) -> None:
        self._config, self._engine, self._clock = config, engine, clock
        self._lock = asyncio.Lock()  # One page at a time bounds the memory and the CPU that visitors take.

    def routes(self) -> list[web.RouteDef]:
        pages = [web.get(path, partial(self._page, *page)) for path, page in _PAGES.items()]
        return [*pages, web.get("/draft", self._draft)]

    async def warm_up(self) -> None:
        """Load each community into the engine now, so that the first draft is not slow."""
        for card in registry.cards(self._engine.ledger, stage="post", status="champion"):
            try:
                self._preview(card.community, {"title": "warm-up"})
            except Exception as error:  # noqa: BLE001 (one community's trouble must not stop the daemon)
                log.debug("dashboard.no_drafts", community=card.community, why=str(error))
            await asyncio.sleep(0)

    async def _page(self, template: str, page: Page, request: web.Request) -> web.Response:
        query = {**request.query, **request.match_info}
        try:
            async with self._lock:
                return html_response(
                    await asyncio.to_thread(self._render, template, page, request.path, query)
                )
        except NotFoundError as error:
            return error_page(404, "Not found", str(error))
        except UpdraftError as error:
            return error_page(400, "That did not work", str(error))

    def _render(self, template: str, page: Page, path: str, query: Mapping[str, str]) -> str:
        with Ledger.snapshot(self._config.data_dir) as ledger:
            ctx = PageContext(ledger, self._config, self._clock, query)
            return render(template, ctx=ctx, path=path, **page(ctx))

    async def _draft(self, request: web.Request) -> web.Response:
        """The forecast is made on the engine's own thread. A second engine would double the memory."""
        values: dict[str, Any] = {"forecast": None, "problem": None}
        if request.query.get("title", "").strip():
            try:
                values |= self._preview(request.query.get("r", ""), request.query)
            except UpdraftError as error:
                values["problem"] = str(error)
        return await self._page("draft", lambda _: values, request)

    def _preview(self, community: str, form: Mapping[str, str]) -> dict[str, Any]:
        ledger = self._engine.ledger
        if self._clock and community not in self._config.followed:
            raise UpdraftError("Drafts can be tried only in the communities that the bot follows.")
        if registry.champion(ledger, community, "post"):
            at = (self._clock or WallClock()).now()
            post = draft(ledger, community, form["title"], url=form.get("url", ""), now=at)
            explanation = self._engine.explain(post)
            if explanation:
                return {"forecast": explanation.forecast, "reasons": explanation.reasons}
        raise UpdraftError("Updraft is still learning about posts here, so it cannot forecast a draft yet.")
