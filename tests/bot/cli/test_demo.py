import json
import subprocess
import sys

from pipeline.generated import generate, write_dump
from pipeline.ledger import Ledger


def demo(directory, *arguments):
    command = [sys.executable, "-m", "bot", "demo", *map(str, arguments)]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)


def test_a_dump_goes_round_the_whole_loop_and_leaves_nothing_behind(tmp_path, redis_server):
    records = generate(days=9, posts_per_day=130, comments_per_post=0.05)
    write_dump(records, tmp_path / "dump.jsonl")
    (tmp_path / "plain.toml").write_text('forecast.encoder = ""')  # Encoding would take most of the time.
    done = demo(
        tmp_path, "dump.jsonl", "--config", "plain.toml", "--exit", "--json", "--redis-url", redis_server.url
    )
    assert done.returncode == 0, done.stderr
    counts = json.loads(done.stdout)
    assert counts["ingested"] == counts["settled"] == len(records)
    assert min(counts[key] for key in ("forecast", "trainings", "flairs", "replies")) > 0, done.stderr
    assert (
        min(counts[key] for key in ("flair_updates", "reply_edits", "modmail", "wiki_pages", "answers")) > 0
    )
    assert counts["webhooks"] >= counts["alerts"]["breakout"] > 0  # So thresholds followed the record.
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dump.jsonl", "plain.toml"]
    with redis_server.client() as client:
        assert client.keys() == []


def test_the_demo_will_not_write_into_an_existing_ledger(tmp_path):
    Ledger(tmp_path).close()
    done = demo(tmp_path, "--data-dir", tmp_path)
    assert (done.returncode, "already holds a ledger" in done.stderr) == (1, True)
