"""A daemon process following twenty generated communities in real time: memory, idle CPU, time to flair."""

import asyncio
import os
import time
from pathlib import Path
from random import Random
from statistics import median

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.generated import generate
from pipeline.replay import play
from pipeline.settings import ForecastSettings
from pipeline.signals.comparison import is_unshown
from tests.support.rig import rigged

NAMES = [f"c{number:02}" for number in range(20)]
DAYS, IDLE_S, POSTS = 10, 45, 20


def _cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _peak_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


async def measure(folder: Path, redis_url: str) -> dict[str, str]:
    folder.mkdir()  # noqa: ASYNC240 (nothing else is running yet)
    now, random = time.time(), Random(0)
    async with rigged(folder, redis_url, NAMES, start=now, speed=1) as rig:
        for name in NAMES:
            records = generate(
                community=name,
                days=DAYS,
                posts_per_day=100,
                comments_per_post=6,
                start=now - (DAYS + 2) * DAY,
            )
            for _ in play(Engine(rig.ledger, ForecastSettings(borrow=False, encoder="")), records):
                pass
        config = "".join(f"[subreddits.{name}]\n" for name in NAMES)
        daemon = await rig.daemon(f"{config}[subreddits.{NAMES[0]}.flair]\nenabled = true\nthreshold = 0\n")
        people, ingested = rig.sandbox.people, "SELECT count(*) FROM items WHERE created >= ?"
        for name in NAMES:  # So that every community has both of its models and their memory loaded.
            people.comment(people.post(name))
        await daemon.until(lambda: rig.ledger.value(ingested, [now]) == 2 * len(NAMES))
        await asyncio.sleep(10)

        pid = daemon.child.pid
        before_s = _cpu_s(pid)
        await asyncio.sleep(IDLE_S)
        idle = (_cpu_s(pid) - before_s) / IDLE_S

        posted = {}
        while len(posted) < POSTS:
            if not is_unshown(name := people.post(NAMES[0])):
                posted[name] = rig.clock.now()
            await asyncio.sleep(random.uniform(0, 6))
        await daemon.until(lambda: posted.keys() <= {flair.name for flair in rig.sandbox.flairs})
        waits_s = [flair.at - posted[flair.name] for flair in rig.sandbox.flairs if flair.name in posted]
        return {
            f"{len(NAMES)} communities": f"{_peak_mb(pid):.0f} MB peak; {idle:.1%} CPU when idle",
            "Posted to flaired, in one of them": f"median {median(waits_s):.1f} s of {POSTS} posts",
        }
