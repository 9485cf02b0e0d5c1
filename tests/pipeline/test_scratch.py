import subprocess
import sys
import time

from pipeline.scratch import remove_abandoned, scratch_folder

HOLD = """
import sys, time
from pathlib import Path
from pipeline.scratch import scratch_folder
with scratch_folder(Path(sys.argv[1])) as folder:
    (folder / "ledger.sqlite3").write_text("words")
    print(flush=True)
    time.sleep(60)
"""


def test_a_killed_replay_leaves_nothing(tmp_path):
    with subprocess.Popen([sys.executable, "-c", HOLD, tmp_path], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert any(tmp_path.iterdir())
        process.kill()
    deadline = time.monotonic() + 10
    while any(tmp_path.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(tmp_path.iterdir())


def test_only_abandoned_folders_are_removed(tmp_path):
    with scratch_folder(tmp_path) as in_use:
        for folder in (in_use, tmp_path / "replay-ab3de_gh" / "0", tmp_path / "replay-notes"):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "ledger.sqlite3").write_text("words")
        remove_abandoned(tmp_path)
        assert {path.name for path in tmp_path.iterdir()} == {in_use.name, "replay-notes"}
    assert not in_use.exists()
