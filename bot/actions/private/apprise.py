"""Discord, Slack and the rest. Nothing can be read back from them, so no message is ever sent again."""

import hashlib
from functools import partial
from typing import TYPE_CHECKING

from bot.actions.channel import Outlet
from bot.forums.base import RefusedError

if TYPE_CHECKING:
    from bot.actions.delivery import Delivery

_UNCONFIRMED = "unconfirmed"


async def deliver(delivery: "Delivery") -> None:
    from bot import webhooks  # The config imports this module, and must load quickly.

    title, body = f"r/{delivery.action.community}: {delivery.action.label}", await delivery.message()

    async def send(url: str) -> str:
        return "" if await webhooks.send(url, title, body) else _UNCONFIRMED

    async def landed() -> str:
        return _UNCONFIRMED

    results = []
    for url in delivery.webhooks:
        step = hashlib.blake2b(url.encode(), key=delivery.ledger.hash_key, digest_size=8).hexdigest()
        results.append(await delivery.once(step, partial(send, url), landed))
    if _UNCONFIRMED in results:
        why = f"{results.count(_UNCONFIRMED)} of {len(results)} addresses did not confirm; not sent again"
        raise RefusedError(why, lasting=True)


OUTLET = Outlet(deliver, carries=("alert", "notice"))
