"""The ways Reddit goes wrong, on demand. Chance is seeded, so the same requests meet the same faults."""

import asyncio
import math
from collections import Counter
from random import Random
from typing import Literal, NoReturn, get_args

from aiohttp import web
from msgspec import Struct

from bot.forums.reddit.sandbox.api.protocol import ApiError, form_error, html_error, http_error
from bot.forums.reddit.sandbox.oauth import OAuth
from bot.forums.reddit.sandbox.state import Access
from bot.forums.reddit.sandbox.world import BOT, World

Fault = Literal[
    "error",  # 500
    "unavailable",  # 503
    "forbidden",  # 403
    "hang",  # No answer until the client gives up, or `clear` is called.
    "disconnect",
    "html",  # 200 with a web page.
    "too_many",  # 429 with retry-after.
    "too_many_bare",  # 429 with no headers.
    "ratelimit",  # RATELIMIT inside a 200. This and the rest affect writes only.
    "stored_then_error",
    "stored_then_502",
    "stored_then_hang",
    "stored_then_disconnect",
]
# A hang costs the client its whole timeout in real time, so it happens only when asked for by name.
# So does a 403, which is a lasting refusal and not a passing fault.
QUICK_FAULTS: tuple[Fault, ...] = tuple(
    fault for fault in get_args(Fault) if not fault.endswith(("hang", "forbidden"))
)
PERMISSIONS = ("access", "config", "flair", "mail", "posts", "wiki")


class _Rule(Struct):
    faults: tuple[Fault, ...]
    path: str
    times: float
    until: float
    rate: float


class Faults:
    def __init__(self, world: World, oauth: OAuth, seed: int) -> None:
        self.counts: Counter[Fault] = Counter()
        self.wait_s = 5  # What `too_many` and `ratelimit` ask the client to wait.
        self._world = world
        self._oauth = oauth
        self._random = Random(f"faults/{seed}")
        self._rules: list[_Rule] = []
        self._cleared = asyncio.Event()

    def inject(self, fault: Fault, path: str = "", *, times: int = 1) -> None:
        """Fail the next requests whose path contains `path`."""
        self._add(_Rule((fault,), path, times, math.inf, 1))

    def outage(self, fault: Fault = "unavailable", path: str = "", *, for_s: float = math.inf) -> None:
        """Fail all such requests for a while, by the sandbox's clock."""
        self._add(_Rule((fault,), path, math.inf, self._world.clock.now() + for_s, 1))

    def at_random(self, rate: float, faults: tuple[Fault, ...] = QUICK_FAULTS, path: str = "") -> None:
        """Fail this share of requests, each with one of the faults that can affect it."""
        self._add(_Rule(faults, path, math.inf, math.inf, rate))

    def clear(self) -> None:
        """End every fault from `inject`, `outage` and `at_random`. Requests left hanging get a 504."""
        self._rules.clear()
        self._cleared.set()
        self._cleared = asyncio.Event()

    def lag_listings(self, seconds: float, *, every: int = 1) -> None:
        """List one in `every` posts, comments and sent messages late. Look-ups by name find them at once."""
        self._world.listing_lag_s, self._world.lag_every = seconds, every

    def fuzz_scores(self, most: int = 7) -> None:
        """Make each reading of a score off by up to a tenth, and by no more than `most` points."""
        self._world.score_fuzz = most

    def expire_tokens(self) -> None:
        self._oauth.expire()

    def revoke_credentials(self) -> None:
        self._oauth.revoked = True
        self._oauth.expire()

    def set_access(self, subreddit: str, access: Access) -> None:
        """Shut the bot out of a subreddit, or with "public" let it back in."""
        self._world.subreddits[subreddit].access = access

    def withdraw_permission(self, subreddit: str, permission: str) -> None:
        kept = [name for name in PERMISSIONS if name != permission and self._world.permits(subreddit, name)]
        self._world.subreddits[subreddit].moderators[BOT] = kept

    def delete_template(self, subreddit: str, template: str) -> None:
        del self._world.subreddits[subreddit].templates[template]

    def draw(self, path: str, *, is_write: bool) -> Fault | None:
        """Return the fault that this request meets, if any."""
        for rule in self._rules:
            faults = [
                fault for fault in rule.faults if is_write or not fault.startswith(("stored", "ratelimit"))
            ]
            live = rule.times > 0 and self._world.clock.now() < rule.until
            if live and faults and rule.path in path and self._random.random() < rule.rate:
                rule.times -= 1
                fault = self._random.choice(faults)
                self.counts[fault] += 1
                return fault
        return None

    async def apply(self, fault: Fault, request: web.Request) -> NoReturn:
        if fault.endswith("hang"):
            await self._cleared.wait()
            raise html_error(504)
        if fault.endswith("disconnect") and request.transport:
            request.transport.abort()
        break_text = f"Take a break for {self.wait_s} seconds before trying again."
        errors: dict[Fault, ApiError] = {
            "unavailable": html_error(503),
            "forbidden": html_error(403),
            "stored_then_502": html_error(502),
            "html": html_error(200),
            "too_many": html_error(429, {"retry-after": str(self.wait_s)}),
            "too_many_bare": http_error(429),
            "ratelimit": form_error("RATELIMIT", break_text, "ratelimit"),
        }
        raise errors.get(fault, http_error(500))

    def _add(self, rule: _Rule) -> None:
        if unknown := set(rule.faults).difference(get_args(Fault)):
            raise ValueError(f"Unknown fault: {', '.join(sorted(unknown))}")
        self._rules.append(rule)
