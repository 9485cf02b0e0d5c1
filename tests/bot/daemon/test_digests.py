import shutil

import pytest

from bot.simulated_clock import SimulatedClock
from pipeline import forgetting
from pipeline.clock import DAY, HOUR
from pipeline.generated import START
from pipeline.ledger import Ledger, backups, thresholds
from tests.support.actions import recorded


@pytest.fixture
def clock():
    return SimulatedClock(START + 26 * DAY)  # A Monday, just after the month that was played.


@pytest.fixture(autouse=True)
def _seasoned(month_played, data_dir, monkeypatch):
    shutil.copytree(month_played[0], data_dir)
    monkeypatch.setattr("pipeline.models.schedule.trainings_due", lambda *_: [])


async def test_the_digest_goes_once_to_modmail_and_to_a_page_that_was_closed_first(daemon, sandbox, data_dir):
    async with daemon(names=["sandbox"], digest={"send_to": ["modmail", "wiki"]}) as simulation:
        await simulation.advance(DAY)
    (mail,), (page,) = sandbox.modmail, sandbox.subreddits["sandbox"].wiki.values()
    digest, _, address = mail.text.partition("\nThis digest is also at ")
    assert (page.text.strip(), page.permlevel) == (f"# {mail.subject}\n\n{digest}".strip(), 2)
    assert address.strip() == "https://old.reddit.com/r/sandbox/wiki/updraft_digest"
    assert mail.text.index("When to have cover") < mail.text.index("calls")
    assert "calls were right" in mail.text
    writes = [
        r.params.get("content", "closed")[:9]
        for r in sandbox.requests
        if r.method == "POST" and "wiki" in r.path
    ]
    assert writes == ["Nothing y", "closed", "# Updraft"]
    with Ledger(data_dir) as ledger:
        assert [(a.status, a.text) for a in recorded(ledger)] == [("done", address.strip()), ("done", "")]


@pytest.fixture
def _quickly_written(monkeypatch):
    async def write(*_):
        return "A digest."

    monkeypatch.setattr("bot.daemon.digests.DigestSender._write", write)


@pytest.mark.usefixtures("_quickly_written")
async def test_a_digest_that_was_stored_before_an_error_is_not_sent_again(daemon, sandbox):
    sandbox.faults.inject("stored_then_error", "/api/mod/conversations")
    sandbox.faults.inject("stored_then_error", "/api/wiki/edit", times=2)
    async with daemon(names=["sandbox"], digest={"send_to": ["modmail", "wiki"]}) as simulation:
        for _ in range(3):
            await simulation.advance(HOUR)
        assert {action.status for action in recorded(simulation.daemon.context.ledger)} == {"done"}
    assert (len(sandbox.modmail), sum("wiki/edit" in request.path for request in sandbox.requests)) == (1, 2)


@pytest.mark.usefixtures("_quickly_written")
async def test_a_page_that_cannot_be_closed_is_not_filled(daemon, sandbox):
    sandbox.faults.outage("error", "/wiki/settings")
    async with daemon(names=["sandbox"], digest={"send_to": "wiki"}) as simulation:
        await simulation.advance(HOUR)
    assert [page.text for page in sandbox.subreddits["sandbox"].wiki.values()] == ["Nothing yet."]


@pytest.mark.usefixtures("_quickly_written")
async def test_a_restore_does_not_send_the_weeks_digest_again(daemon, sandbox, data_dir, clock, tmp_path):
    with Ledger(data_dir) as ledger:
        backups.back_up(ledger, tmp_path / "backup")
    for _ in range(2):
        async with daemon(names=["sandbox"], digest={"send_to": "modmail"}) as simulation:
            await simulation.advance(HOUR)
        backups.restore(tmp_path / "backup", data_dir, clock.now())
    assert len(sandbox.modmail) == 1


async def test_thresholds_are_sought_again_after_a_subreddit_is_forgotten(daemon, ledger, clock):
    async with daemon(names=["sandbox"]) as simulation:
        forgetting.forget_community(ledger, "sandbox", clock.now())
        await simulation.advance(HOUR)
    assert thresholds.current(ledger, "sandbox")["breakout"].status == "learning"


async def test_a_precision_that_is_out_of_reach_is_announced_once_and_the_others_are_set(daemon, sandbox):
    for _ in range(2):
        async with daemon(
            names=["sandbox"], breakout={"send_to": "modmail", "precision": 0.99}
        ) as simulation:
            await simulation.advance(HOUR)
            found = thresholds.current(simulation.daemon.context.ledger, "sandbox")
    assert (found["breakout"].value, found["busy"].status) == (None, "set")
    assert [mail.subject for mail in sandbox.modmail] == [
        "Breakout ahead: 99% right is out of reach (2025-01-27)"
    ]
