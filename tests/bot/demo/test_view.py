from functools import partial

from bot.demo.scenario import Scenario
from bot.demo.summary import summarise
from bot.demo.view import View
from bot.demo.webhook import Webhook
from pipeline.generated import generate
from tests.support.daemon import ALWAYS, shown_post


async def test_the_view_shows_a_title_as_plain_text_and_says_that_data_is_generated(
    daemon, sandbox, trained, ledger, monkeypatch, capsys
):
    for name, value in {
        "TTY_COMPATIBLE": "1",
        "TTY_INTERACTIVE": "1",
        "TERM": "xterm",
        "COLUMNS": "100",
    }.items():
        monkeypatch.setenv(name, value)
    shown_post(sandbox, title="[red]:cat:\x1b]0;title\x07")
    summary = partial(summarise, ledger, sandbox, Webhook(), items=1, generated=True)
    scenario = Scenario.of(generate(days=1))
    async with daemon(flair=ALWAYS) as simulation, View(scenario, simulation.daemon, summary).showing():
        await simulation.advance(60)
    shown = capsys.readouterr().err
    assert "[red]:cat: ]0;title" in shown
    assert "a generated community" in shown
    assert "1 flairs" in shown
