import json

import pytest
from typer.testing import CliRunner

from bot.cli import app
from pipeline.clock import DAY, MINUTE
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.ledger.tally import tally


def dead_letters(data_dir, *arguments):
    command = ["dead-letters", "--json", "--data-dir", str(data_dir), *arguments]
    return json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)["dead_letters"]


@pytest.mark.parametrize("step", ["forecast", "settle"])
async def test_an_item_that_raises_is_listed_and_can_be_retried(
    daemon, sandbox, ledger, data_dir, monkeypatch, step
):
    poison, *others = (sandbox.people.post("sandbox") for _ in range(9))
    work = getattr(Engine, step)

    def choke(engine, events, *more):
        result = work(engine, events, *more)
        if poison in {event.name for event in events}:
            raise ValueError("what the user wrote")
        return result

    monkeypatch.setattr(Engine, step, choke)
    async with daemon() as simulation:
        await simulation.advance(DAY)
        sandbox.people.post("sandbox")  # After which the listing is not read as far down again.
        await simulation.advance(MINUTE)
        (letter,) = dead_letters(data_dir, "--retry")
        assert (letter["name"], letter["step"], tally(ledger).settled) == (poison, step, len(others))
        assert letter["error"].startswith("ValueError at test_isolation.py:")
        for _ in range(3):
            await simulation.advance(MINUTE)
        assert [letter["retry"] for letter in dead_letters(data_dir)] == [False]
        monkeypatch.setattr(Engine, step, work)
        dead_letters(data_dir, poison, "--retry")
        for _ in range(3):
            await simulation.advance(MINUTE)
    assert (dead_letters(data_dir), tally(ledger).settled) == ([], 9)


def test_retrying_an_item_that_is_not_listed_is_an_error(ledger, data_dir):
    with pytest.raises(UpdraftError, match="t3_nothing"):
        dead_letters(data_dir, "t3_nothing", "--retry")
