"""Fixture: a real redis-server of the test's own, which it may stop, restart and flush."""

import shutil
import socket
import subprocess
import time

import pytest
import redis


class RedisServer:
    """Keeps its port and its append-only file across restarts."""

    def __init__(self, directory, *, cluster=False):
        self._directory = directory
        self._cluster = cluster
        self._process = None
        # Bound but not listening: Redis can share it, and nothing else is given it while Redis is down.
        self._reserved = socket.socket()
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.bind(("127.0.0.1", 0))
        self.port = self._reserved.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        program = shutil.which("redis-server")
        if program is None:
            pytest.fail("These tests need redis-server on PATH. On Debian: apt-get install redis-server")
        log = self._directory / "redis.log"
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--appendonly", "yes"]
        if self._cluster:  # Its second port would be 10,000 above the first, which may be too high.
            options += ["--cluster-enabled", "yes", "--cluster-port", str(_free_port())]
        self._process = subprocess.Popen([program, *options, "--dir", self._directory, "--logfile", log])
        deadline = time.monotonic() + 60
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                pytest.fail(f"redis-server did not start:\n{log.read_text()}")
            time.sleep(0.01)

    def stop(self):
        """As in a crash: what Redis has acknowledged is in its file, and it does no more."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def restart(self):
        self.stop()
        self.start()

    def flush(self):
        with self.client() as client:
            client.flushall()

    def client(self):
        """A synchronous client, for looking at what is stored."""
        return redis.Redis.from_url(self.url)

    def _answers(self):
        try:
            with self.client() as client:
                return client.ping()
        except redis.ConnectionError:
            return False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._reserved.close()


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server
