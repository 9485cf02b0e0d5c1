import json
import subprocess
import sys
from urllib.parse import urlencode

from bot.logs import conceal, redacted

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


def test_a_secret_is_blanked_however_it_is_spelled():
    secret = "p\\a ß/'\"&"
    conceal(secret)
    for spelled in (repr([secret]), repr(secret.encode()), json.dumps(secret), urlencode({"p": secret})):
        assert redacted(spelled).strip("[]b'\"p=") == "secret"
