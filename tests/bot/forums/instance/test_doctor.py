import pytest

from bot.doctor import check_all
from tests.support.instance.state import PASSWORD


@pytest.mark.parametrize("has_account", [False, True])
async def test_doctor_fails_a_config_that_asks_for_what_the_server_lacks(
    server, tmp_path, monkeypatch, has_account
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UPDRAFT_INSTANCE_USERNAME", "the_bot" if has_account else "")
    monkeypatch.setenv("UPDRAFT_INSTANCE_PASSWORD", PASSWORD if has_account else "")
    (tmp_path / "config.toml").write_text(
        f"""forecast.encoder = ""
        instance = {{ url = "{server.settings.url}", training_permitted = true, operator = "me" }}
        communities.gardening.digest.send_to = ["wiki"]"""
    )
    findings = [finding async for finding in check_all(None, None, send_test=False)]
    (failure,) = [finding for finding in findings if (finding.check, finding.status) == ("config", "failed")]
    assert ("does not have" if has_account else "needs an account") in failure.detail
    assert "[communities.gardening]" in failure.fix
    assert not (tmp_path / "data").exists()
