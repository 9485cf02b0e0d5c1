import json
import subprocess
import sys

PROGRAM = """
import logging, structlog
from bot.logs import conceal, configure_logging
configure_logging("debug")
conceal('pa"ss')
logging.getLogger("asyncprawcore").debug("a request's body")
logging.getLogger("other").warning("with %s", 'pa"ss')
try:
    raise ValueError('pa"ss')
except ValueError:
    structlog.get_logger().exception("it.failed", form={"password": 'pa"ss'}, count=2)
"""


def test_logs_are_json_on_stderr_with_secrets_blanked_everywhere():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True)
    foreign, own = map(json.loads, done.stderr.splitlines())
    assert not done.stdout
    assert foreign["event"] == "with [secret]"
    assert (own["event"], own["count"], own["form"]) == ("it.failed", 2, "{'password': '[secret]'}")
    assert own["exception"].endswith("ValueError: [secret]")
