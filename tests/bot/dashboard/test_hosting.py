import asyncio
import socket
from dataclasses import replace

import aiohttp

from bot.config.dashboard import DashboardSettings
from bot.dashboard import hosting
from tests.support.daemon import shown_post, until
from tests.support.dashboard import change, words


async def text_at(address):
    async with aiohttp.request("GET", address) as response:
        return await response.text()


async def test_the_daemon_works_on_while_its_port_is_taken_and_serves_once_it_is_free(
    trained, daemon, sandbox, monkeypatch
):
    monkeypatch.setattr(hosting, "_RETRY_S", 0.01)
    async with daemon() as simulation:
        context = simulation.daemon.context
        with socket.create_server(("127.0.0.1", 0)) as squatter:
            port = squatter.getsockname()[1]
            config = context.config.model_copy(update={"dashboard": DashboardSettings(port=port)})
            serving = asyncio.create_task(hosting.serve_for_ever(replace(context, config=config), ""))
            await until(lambda: "dashboard" in context.health.faults)
            shown_post(sandbox, title="Posted meanwhile")
            await simulation.advance(600)
        await until(lambda: "dashboard" not in context.health.faults)
        address = f"http://127.0.0.1:{port}"
        assert "Posted meanwhile" in await text_at(address)
        assert "chance of the top 5%" in await text_at(f"{address}/draft?r=sandbox&title=Hello")
        assert "state" in await text_at(f"{address}/healthz")
        serving.cancel()
        await asyncio.wait([serving])


async def test_the_demo_finds_another_port_and_prints_it(daemon, monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        monkeypatch.setattr(hosting, "_DEMO_PORT", squatter.getsockname()[1])
        async with daemon() as simulation, hosting.serving_demo(simulation.daemon.context):
            address = capsys.readouterr().err.partition("Dashboard: ")[2].split()[0]
            assert "No posts have been read yet" in await text_at(address)


async def test_health_names_the_cause_while_the_ledger_cannot_be_written(hosted):
    async with hosted() as host:
        context = host.bot.context
        assert "All is well" in await words(await host.client_for("Ann"), "/health")
        context.ledger.run("PRAGMA query_only = ON")
        context.health.fail("ledger", "the disk is full")
        operator = await host.client_for(None)
        assert "the disk is full" in await words(operator, "/health")
        assert (await change(operator, {"breakout.per_day": "9"}))[0] == 503
        context.ledger.run("PRAGMA query_only = OFF")
