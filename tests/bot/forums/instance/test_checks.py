import pytest

from bot.config.root import Config
from bot.config.secrets import Secrets
from bot.forums.connect import open_instance
from bot.forums.instance.checks import check_instance
from pipeline.clock import WallClock
from tests.support.instance.state import PASSWORD
from tests.support.instance.views import PIEFED

EVERYTHING = {
    "commands": True,
    "flair": {"enabled": True},
    "reply": {"enabled": True},
    "breakout": {"send_to": ["modmail", "report"]},
}


async def check(server, communities, *, username="the_bot", password=PASSWORD, send_test=False):
    config = Config(instance=server.settings, communities=communities)
    secrets = Secrets(instance_username=username, instance_password=password)
    async with open_instance(config, secrets, WallClock(), for_daemon=False) as instance:
        return [finding async for finding in check_instance(instance, config, send_test=send_test)]


def failures(findings):
    return {finding.check.split()[-1]: finding.detail for finding in findings if finding.status == "failed"}


async def test_a_moderators_account_passes_and_is_left_unchanged(server):
    findings = await check(server, {"gardening": EVERYTHING})
    assert failures(findings) == {}
    assert any("will mark it as a bot" in finding.detail for finding in findings)
    assert [request for request in server.requests if not request.startswith("GET")] in (
        ["POST user/login"],
        ["POST account/auth/login"],
    )


async def test_the_servers_own_word_on_training_is_shown(server):
    (training,) = (
        finding for finding in await check(server, {"gardening": {}}) if finding.check == "training"
    )
    assert ("ai-train=no" in training.detail, training.status) in {(True, "warning"), (False, "ok")}
    assert ("ai-train=no" in training.detail) == (server.server == PIEFED)
    assert "admin" in training.detail + training.fix


@pytest.mark.parametrize("server", [PIEFED], indirect=True)
async def test_each_thing_that_stands_in_the_way_is_named(server):
    visitor = await check(server, {"gardening": {}, "nowhere": {}}, username="", password="")
    assert failures(visitor) == {f"!nowhere@{server.host}": f"{server.host} knows no such community"}
    member = await check(server, {"gardening": EVERYTHING}, username="the_member")
    assert list(failures(member).values()) == [f"@the_member@{server.host} is not a moderator"]
    assert (
        "rejects the credentials"
        in failures(await check(server, {"gardening": {}}, password="no"))["account"]
    )


async def test_a_test_message_reaches_the_moderators(server):
    await check(server, {"gardening": EVERYTHING}, send_test=True)
    assert [notice.recipient for notice in server.state.notices] == [server.moderator]
