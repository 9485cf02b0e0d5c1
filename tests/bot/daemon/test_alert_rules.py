"""The example Prometheus rules, run by promtool on made-up series."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

RULES = Path(__file__).parents[3] / "docs/alerts.yml"
LISTING = '{community="python",kind="post"}'
CHANNEL = '{community="python",channel="flair"}'
MODEL = '{community="python",stage="post"}'

# For each alert: a series, its values while all is well, and its values when the alert should fire.
CASES = {
    "UpdraftDown": ('updraft_state{state="broken"}', 0, 1),
    "UpdraftFault": ('updraft_fault{part="redis"}', 0, 1),
    "UpdraftLagging": (f"updraft_lag_seconds{LISTING}", 300, 4000),
    "UpdraftMissedItems": ('updraft_gaps{community="python",kind="post",cause="late"}', 0, 1),
    "UpdraftBacklog": ('updraft_queue_depth{queue="events"}', 3, 500),
    "UpdraftActionsFailing": (f"updraft_failed_actions{CHANNEL}", 0, 1),
    "UpdraftDeadLetters": ("updraft_dead_letters", 0, 1),
    "UpdraftDiskLow": ("updraft_disk_free_bytes", 10**10, 10**8),
    "UpdraftModelOld": (f"updraft_model_age_seconds{MODEL}", 86400, 100 * 86400),
    "UpdraftForecastsPoor": (f"updraft_settled_auc{MODEL}", 0.8, 0.52),
}


def case(alert, series, value, *, fires):
    interval = {"series": f"updraft_poll_interval_seconds{LISTING}", "values": "300x800"}
    query = f'count(ALERTS{{alertname="{alert}",alertstate="firing"}}) or vector(0)'
    return {
        "interval": "4m",
        "input_series": [{"series": series, "values": f"{value}x800"}, interval],
        "promql_expr_test": [
            {"expr": query, "eval_time": "49h", "exp_samples": [{"labels": "{}", "value": int(fires)}]}
        ],
    }


def test_each_rule_fires_on_its_fault_and_is_silent_otherwise(tmp_path):
    promtool = shutil.which("promtool")
    if promtool is None:
        pytest.fail("This test needs promtool on PATH. On Debian: apt-get install prometheus")
    tests = []
    for alert, (series, well, unwell) in CASES.items():
        tests += [case(alert, series, well, fires=False), case(alert, series, unwell, fires=True)]
    suite = tmp_path / "suite.json"  # JSON is YAML.
    suite.write_text(json.dumps({"rule_files": [str(RULES)], "evaluation_interval": "20m", "tests": tests}))
    done = subprocess.run([promtool, "test", "rules", suite], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert RULES.read_text().count("- alert:") == len(CASES)
