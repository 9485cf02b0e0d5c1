"""The daemon in a process of its own, against a sandbox and a real Redis, on a fast clock that all share.

Run as a module, this is that process: what `updraft run` does, on that clock.
"""

import asyncio
import json
import mmap
import os
import struct
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from bot.forums.reddit.sandbox import Sandbox
from pipeline.ledger import Ledger

_ROOT = Path(__file__).parents[2]
_PATIENCE_S = 300


class FastClock:
    """Runs at a multiple of real time, and can jump. Its setting is in a file that each process maps."""

    def __init__(self, path: Path) -> None:
        with path.open("r+b") as file:
            self._setting = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")
        self.speed = self._setting[1]

    @classmethod
    def create(cls, path: Path, start: float, speed: float) -> "FastClock":
        path.write_bytes(struct.pack("dd", start - speed * time.monotonic(), speed))
        return cls(path)

    def now(self) -> float:
        return self._setting[0] + self.speed * time.monotonic()

    def jump(self, seconds: float) -> None:
        self._setting[0] += seconds

    async def sleep(self, seconds: float) -> None:
        wake_at = self.now() + seconds
        await asyncio.sleep(0)
        while (left_s := wake_at - self.now()) > 0:  # noqa: ASYNC110 (another process may jump the clock)
            await asyncio.sleep(min(0.1, left_s / self.speed))


class Process:
    """One daemon, which can be killed and started again. Its folder holds config.toml, data and log."""

    def __init__(self, folder: Path, clock_path: Path, secrets: dict[str, str]) -> None:
        self.folder, self._clock_path = folder, clock_path
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith("UPDRAFT_")}
        self.environment |= {f"UPDRAFT_{key.upper()}": value for key, value in secrets.items()}
        self.environment |= {"UPDRAFT_SECRETS_DIR": str(folder), "PYTHONPATH": str(_ROOT)}
        self.child: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        with (self.folder / "log").open("a") as log:
            self.child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "tests.support.rig", self._clock_path),
                cwd=self.folder,
                env=self.environment,
                stderr=log,
            )

    async def kill(self) -> None:
        if self.child and self.child.returncode is None:
            self.child.kill()
            await self.child.wait()

    def check_alive(self) -> None:
        if self.child and self.child.returncode is not None:
            raise RuntimeError(f"The daemon ended by itself:\n{self.log[-3000:]}")

    async def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not condition():
            self.check_alive()
            if time.monotonic() > deadline:
                raise TimeoutError(f"The daemon made no progress:\n{self.log[-3000:]}")
            await asyncio.sleep(0.02)

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def events(self, name: str) -> list[dict[str, Any]]:
        lines = self.log.split("\n")[:-1]
        return [json.loads(line) for line in lines if f'"event": "{name}"' in line]


class Rig:
    def __init__(self, folder: Path, clock: FastClock, sandbox: Sandbox, redis_url: str) -> None:
        self._folder, self.clock, self.sandbox, self._redis_url = folder, clock, sandbox, redis_url
        self.ledger = Ledger(folder / "data")
        self.processes: list[Process] = []

    async def daemon(self, config: str, *, folder: Path | None = None, **secrets: str) -> Process:
        folder, sandbox = folder or self._folder, self.sandbox
        folder.mkdir(exist_ok=True)
        preamble = f'reddit.sandbox_url = "{sandbox.url}"\ndashboard.port = 0\n'
        (folder / "config.toml").write_text(preamble + config)
        account = {
            key: getattr(sandbox, key) for key in ("client_id", "client_secret", "username", "password")
        }
        process = Process(folder, self._folder / "clock", account | {"redis_url": self._redis_url} | secrets)
        self.processes.append(process)
        await process.start()
        return process


@asynccontextmanager
async def rigged(
    folder: Path, redis_url: str, communities: list[str], *, start: float, speed: float, seed: int = 0
) -> AsyncIterator[Rig]:
    clock = FastClock.create(folder / "clock", start, speed)
    async with Sandbox([], clock, communities=communities, seed=seed) as sandbox:
        rig = Rig(folder, clock, sandbox, redis_url)
        try:
            yield rig
        finally:
            for process in rig.processes:
                await process.kill()
            rig.ledger.close()


async def _serve(clock: FastClock) -> None:
    from bot.config.root import load_config
    from bot.config.secrets import load_secrets
    from bot.daemon.app import connected
    from bot.dashboard.hosting import serve_for_ever
    from bot.logs import configure_logging

    config, secrets = load_config(None), load_secrets()
    configure_logging(config.log_level)
    async with connected(config, secrets, clock) as daemon, asyncio.TaskGroup() as group:
        group.create_task(serve_for_ever(daemon.context, secrets.dashboard_token.get_secret_value()))
        while True:
            await clock.sleep(5)
            daemon.scheduler.start_due()


if __name__ == "__main__":
    from bot.cli import tune_process
    from bot.daemon.shutdown import run_until_stopped

    tune_process()
    run_until_stopped(_serve(FastClock(Path(sys.argv[1]))))
