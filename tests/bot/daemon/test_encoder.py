import threading

import pytest

from pipeline.clock import MINUTE
from pipeline.ledger import faults, forecasts
from pipeline.optional_encoder import OptionalEncoder
from tests.support.daemon import ALWAYS, shown_post, until

pytestmark = pytest.mark.usefixtures("trained")


async def test_an_encoder_that_cannot_be_loaded_is_a_fault_and_only_public_channels_stop(
    daemon, sandbox, ledger, tmp_path
):
    post = shown_post(sandbox)
    async with daemon(forecast={"encoder": str(tmp_path)}, flair=ALWAYS):
        assert list(faults.current(ledger)) == ["encoder"]
    assert forecasts.of_item(ledger, post)
    assert not sandbox.flairs


async def test_a_slow_download_does_not_hold_up_forecasts(daemon, sandbox, ledger, tmp_path, monkeypatch):
    downloaded = threading.Event()
    monkeypatch.setattr("bot.daemon.encoder_loader._WAIT_AT_START_S", 0.1)
    monkeypatch.setattr(OptionalEncoder, "load", lambda _: downloaded.wait())
    async with daemon(forecast={"encoder": str(tmp_path)}) as simulation:
        post = sandbox.people.post("sandbox")
        await simulation.advance(MINUTE)
        assert forecasts.of_item(ledger, post)
        downloaded.set()
        await until(lambda: simulation.daemon.encoder_loader.has_tried)
