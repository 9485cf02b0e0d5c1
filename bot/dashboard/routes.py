"""The pages' routes. Pages render on a thread with a read-only connection, so the daemon never waits."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from aiohttp import web

from bot.actions.abilities import missing_abilities
from bot.config.community import CommunitySettings
from bot.config.root import Config
from bot.daemon.context import Context
from bot.dashboard import editing
from bot.dashboard.access import VIEWER, read_form
from bot.dashboard.context import NotFoundError, PageContext
from bot.dashboard.pages import actions, drafts, health, item, load, now, record, settings, what_if
from bot.dashboard.rendering import html_response, redirect, render
from bot.dashboard.teams import Teams
from pipeline.clock import WallClock
from pipeline.engine import Engine
from pipeline.ledger import Ledger, browsing

Page = Callable[[PageContext], dict[str, Any]]


class PageRoutes:
    def __init__(self, config: Config, engine: Engine, teams: Teams, daemon: Context | None) -> None:
        self._config, self._engine, self._teams, self._daemon = config, engine, teams, daemon
        self._clock = daemon.clock if daemon else None
        self._data_version = browsing.data_version(engine.ledger)
        self._lock = asyncio.Lock()  # One page at a time bounds the memory and the CPU that visitors take.

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._now),
            web.get("/item/{name:.+}", self._item),
            web.get("/load", partial(self._page, "load", load.page)),
            web.get("/record", partial(self._page, "record", record.page)),
            web.get("/what-if", partial(self._page, "what_if", what_if.page)),
            web.get("/draft", self._drafts),
            web.get("/actions", partial(self._page, "actions", actions.page)),
            web.get("/settings", partial(self._page, "settings", settings.page)),
            web.post("/settings", self._change_settings),
            web.get("/health", partial(self._page, "health", health.page)),
        ]

    async def _page(self, template: str, page: Page, request: web.Request, status: int = 200) -> web.Response:
        def render_page() -> str:
            with Ledger.snapshot(self._config.data_dir) as ledger:
                ctx = self._context(request, ledger)
                return render(template, ctx=ctx, **page(ctx))

        async with self._lock:
            return html_response(await asyncio.to_thread(render_page), status)

    async def _now(self, request: web.Request) -> web.Response:
        ctx = self._context(request, self._engine.ledger)
        threads = now.active_threads(ctx, self._engine_for(ctx.community))
        return await self._page("now", partial(now.page, threads=threads), request)

    async def _item(self, request: web.Request) -> web.Response:
        ctx = self._context(request, self._engine.ledger)
        assert ctx.item
        evidence = item.evidence(ctx, ctx.item, self._engine_for(ctx.community))
        return await self._page("item", partial(item.page, item=ctx.item, evidence=evidence), request)

    async def _drafts(self, request: web.Request) -> web.Response:
        ctx = self._context(request, self._engine.ledger)
        results = []
        for title, url in drafts.requested(ctx):
            engine = self._engine_for(ctx.community)
            results.append(drafts.try_draft(engine, ctx.community, title, url, self._time()))
            await asyncio.sleep(0)  # The engine runs on the daemon's thread.
        return await self._page("draft", partial(drafts.page, results=results), request)

    async def _change_settings(self, request: web.Request) -> web.Response:
        ctx, form = self._context(request, self._engine.ledger), await read_form(request)
        if not request.query.get("r"):
            raise NotFoundError("The form did not name a community.")
        person = ctx.viewer.person
        has_full_permissions = person is None or await self._teams.has_full_permissions(person, ctx.community)
        editor = editing.SettingsEditor(
            config=self._config,
            ledger=ctx.ledger,
            community=ctx.community,
            person=person,
            has_full_permissions=has_full_permissions,
            unsupported=partial(self._unsupported, ctx.community),
            now=self._time(),
        )
        try:
            changed = editor.change(editing.edited_values(form), reset=form.get("reset", ""))
        except editing.RefusedChangeError as refusal:
            page = partial(settings.page, posted=form, problems=dict(refusal.problems))
            return await self._page("settings", page, request, refusal.status)
        return redirect(ctx.same_page(saved="yes" if changed else "none"))

    def _unsupported(self, community: str, settings: CommunitySettings) -> list[str]:
        """Return what settings ask for that the forum or the operator does not provide."""
        if self._daemon is None or community not in self._daemon.forums:
            return []
        problems = missing_abilities(self._daemon.forum_of(community), community, settings)
        for name, alerts in settings.alerts.items():
            if "apprise" in alerts.send_to and not self._daemon.alert_urls.get(community):
                problems.append(f"The operator has set no chat address, so {name} alerts cannot go to chat.")
        return [problem.removesuffix(".") for problem in problems]

    def _context(self, request: web.Request, ledger: Ledger) -> PageContext:
        """Raises NotFoundError unless the viewer may open the community or item that the request names."""
        return PageContext(
            ledger=ledger,
            config=self._config,
            clock=self._clock,
            viewer=request[VIEWER],
            path=request.path,
            query=request.query,
            item_name=request.match_info.get("name", ""),
        )

    def _engine_for(self, community: str) -> Engine | None:
        """Return an engine that is up to date on a community, or None if there is none.

        Beside a daemon it is the daemon's own, since a second would double the memory.
        """
        if self._daemon:
            return self._engine if community in self._config.followed else None
        version = browsing.data_version(self._engine.ledger)
        if version != self._data_version:  # Such as after a replay.
            self._engine, self._data_version = Engine(self._engine.ledger, self._config.forecast), version
        return self._engine

    def _time(self) -> float:
        return (self._clock or WallClock()).now()
