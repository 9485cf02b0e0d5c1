"""The promises that are about the process: each test runs a real one, with a real Redis."""

import asyncio
import json
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from pipeline.clock import HOUR, MINUTE
from pipeline.ledger import faults, intake, items
from pipeline.ledger.tally import tally
from tests.support import chaos
from tests.support.daemon import shown_post
from tests.support.process import fetch, updraft

PLAIN = 'forecast.encoder = ""\n[subreddits.sandbox]\n'
FLAIR = (
    PLAIN + 'public_without_encoder = true\nflair = { enabled = true, threshold = 0, stale_after = "7d" }\n'
)
# Closing a file drops all of a process's locks on it, so the ledger's files are read by another.
SEARCH = """
import pathlib, sys
files = [path for path in pathlib.Path(sys.argv[1]).rglob("*") if path.suffix != ".log"]
def read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""
held = b"".join(map(read, files))
print(*(word for word in sys.argv[2:] if word.encode() in held))
"""


def found_in(folder, words):
    done = subprocess.run(
        [sys.executable, "-S", "-c", SEARCH, folder, *words], capture_output=True, check=True
    )
    return set(done.stdout.decode().split())


async def test_a_short_storm_loses_nothing_and_doubles_nothing(tmp_path):
    verdict = await chaos.run(tmp_path, items=2000, kills=2, communities=1)
    assert verdict.passed, verdict
    assert all(verdict.writes.values()), verdict
    assert len(verdict.mishaps) == 4


@pytest.mark.usefixtures("trained")
async def test_what_is_deleted_or_forgotten_leaves_every_file(rig, redis_server, tmp_path):
    people, ledger = rig.sandbox.people, rig.ledger
    with redis_server.client() as client:
        redis_dir = client.config_get("dir")["dir"]
    daemon = await rig.daemon(FLAIR + "reply.enabled = true\n[subreddits.other]")
    await daemon.until(lambda: ledger.value("SELECT 1 FROM meta WHERE key = 'scrubbed_at'"))
    deleted = people.post("sandbox", "Zebrafinch", text="Quokkatail " * 900, author="Wombatwriter")
    orphan, edited = (
        people.comment(deleted, "Staysput", author="Leaver"),
        people.comment(deleted, "Firstdraft"),
    )
    asked = people.comment(deleted, "Regretful", author="Askedtogo")
    elsewhere = people.post("other", "Elsewhere")
    names, gone = {deleted, orphan, edited, asked, elsewhere}, {"Zebrafinch", "Quokkatail", "Wombatwriter"}
    gone |= {"Leaver", "Firstdraft"}
    await daemon.until(lambda: items.known(ledger, names) == names)
    assert found_in(tmp_path / "data", gone) == found_in(redis_dir, gone) == gone

    began = rig.clock.now()
    people.delete(deleted)
    people.delete_account("Leaver")
    people.edit(edited, "Second thoughts")
    rig.clock.jump(37 * HOUR)
    await daemon.until(lambda: settled(ledger, names))
    await daemon.kill()  # Which also spares the test the pause that is kept between two scrubs.
    rig.clock.jump(6 * HOUR)
    await daemon.start()
    await daemon.until(lambda: not found_in(tmp_path / "data", gone) and not found_in(redis_dir, gone))
    assert rig.clock.now() - began < 48 * HOUR
    assert found_in(tmp_path / "data", ["Staysput", "Regretful"]) == {"Staysput", "Regretful"}

    assert (await updraft(daemon, "forget", "--user", "u/askedtogo"))[0] == 0
    assert found_in(tmp_path / "data", ["Staysput", "Regretful", "Askedtogo"]) == {"Staysput"}
    assert (await updraft(daemon, "forget", "--subreddit", "r/Sandbox", "--yes"))[0] == 0
    assert found_in(tmp_path / "data", ["Staysput", "Elsewhere", "sandbox/post/"]) == {"Elsewhere"}
    rig.clock.jump(time.time() - rig.clock.now())  # The command went by the wall clock.
    later = people.post("sandbox")
    await daemon.until(lambda: items.known(ledger, [later]))
    daemon.child.send_signal(signal.SIGTERM)
    assert await daemon.child.wait() == 0
    assert tally(ledger, "sandbox").ingested == 1
    assert not ledger.rows("SELECT kind FROM weights WHERE community = 'sandbox'")


def settled(ledger, names):
    return not intake.pending(ledger, names)


@pytest.mark.usefixtures("trained")
async def test_a_full_disk_is_told_once_and_waited_out_and_no_secret_shows(rig, pager, redis_server):
    (url, notices), sandbox, ledger, token = pager, rig.sandbox, rig.ledger, "dashboard-token-0123"
    with redis_server.client() as client:
        client.config_set("requirepass", "redis p@ss")
    redis_url = redis_server.url.replace("//", "//:redis%20p%40ss@")
    secrets = {"notice_urls": url, "dashboard_token": token, "redis_url": redis_url}
    daemon = await rig.daemon(f'log_level = "debug"\n{FLAIR}', **secrets)
    posts = [shown_post(sandbox)]
    await daemon.until(lambda: sandbox.flairs)
    async with asyncio.timeout(120):  # On this clock, a stall of two seconds is a missing heartbeat.
        while (answer := await fetch(daemon, "healthz"))[0] != 200 or json.loads(answer[1])["state"] != "ok":
            await rig.clock.sleep(5)

    # No file may now be written past its first byte, the log's included.
    resource.prlimit(daemon.child.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    posts += [shown_post(sandbox) for _ in range(3)]
    await daemon.until(lambda: "Broken: ledger" in "".join(notices))
    assert ((await fetch(daemon, "healthz"))[0], len(sandbox.flairs)) == (503, 1)
    resource.prlimit(daemon.child.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    await daemon.until(lambda: len(sandbox.flairs) >= 4 and "Cleared: ledger" in "".join(notices))
    assert sorted(flair.name for flair in sandbox.flairs) == sorted(posts)
    assert re.findall(r"(\w+): ledger", "\n".join(notices)) == ["Broken", "Cleared"]

    sandbox.faults.revoke_credentials()
    await daemon.until(lambda: "sign-in" in faults.current(ledger))
    assert (await fetch(daemon, "metrics"))[0] == 401
    pages = [await fetch(daemon, path, Authorization=f"Bearer {token}") for path in ("metrics", "", "health")]
    assert [status for status, _ in pages] == [200] * 3
    shown = "".join([daemon.log, *notices, *(page for _, page in pages), (await fetch(daemon, "healthz"))[1]])
    hidden = [
        sandbox.password,
        sandbox.client_secret,
        "sandbox-access-token",
        "pager-token",
        token,
        "p@ss",
        "p%40",
    ]
    assert not [secret for secret in hidden if secret in shown]
    assert not found_in(daemon.folder / "data", hidden)

    samples = {s.name: s for family in text_string_to_metric_families(pages[0][1]) for s in family.samples}
    assert samples["updraft_quota_requests"].value == 1000
    assert samples["updraft_model_age_seconds"].labels == {"community": "sandbox", "stage": "post"}
    rules = await asyncio.to_thread((Path(__file__).parents[3] / "docs/alerts.yml").read_text)
    assert set(re.findall(r"updraft_\w+", rules)) <= set(re.findall(r"# TYPE (\w+)", pages[0][1]))


async def test_a_second_daemon_waits_on_the_lease_and_takes_over(rig, redis_server, tmp_path):
    first = await rig.daemon(PLAIN)
    post = rig.sandbox.people.post("sandbox")
    await first.until(lambda: items.known(rig.ledger, [post]))
    second = await rig.daemon(PLAIN, folder=tmp_path / "second")
    await second.until(lambda: second.events("fault.began"))
    await rig.clock.sleep(MINUTE)
    assert (
        [event["part"] for event in second.events("fault.began")],
        second.events("community.backfilled"),
    ) == (
        ["lease"],
        [],
    )
    await first.kill()
    with redis_server.client() as client:
        assert client.pexpire("updraft:lease", 100)  # Sooner than it would run out by itself.
    await second.until(lambda: second.events("community.backfilled"))
