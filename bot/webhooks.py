"""Messages to Discord, Slack and the rest, through Apprise. Its URLs hold tokens, so they are secrets."""

import asyncio
import logging
import re
from typing import TYPE_CHECKING

from bot.logs import conceal
from pipeline.errors import UpdraftError

if TYPE_CHECKING:
    from apprise import Apprise

_TIMEOUT_S = 20


def check(urls: list[str], variable: str) -> None:
    """Raise if Apprise cannot use one of the URLs. `variable` is where the operator set them."""
    for place, url in enumerate(urls, 1):
        if not _services(url):
            raise UpdraftError(
                f"Address {place} in {variable} is not one that Apprise knows. "
                "It should look like discord://WEBHOOK_ID/WEBHOOK_TOKEN."
            )


async def send(url: str, title: str, body: str) -> bool:
    """Send plain text, once. False if that was not confirmed, though it may still have arrived."""
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            return await asyncio.to_thread(_send, url, title, body)
    except TimeoutError:
        return False


def _send(url: str, title: str, body: str) -> bool:
    services = _services(url)
    if any(
        service.service_name == "Discord" for service in services
    ):  # It reads even plain text as Markdown.
        body = re.sub(r"[\\*_~`|]", r"\\\g<0>", body)
    return bool(services.notify(body=body, title=title, body_format="text"))


def _services(url: str) -> "Apprise":
    from apprise import Apprise, AppriseAsset, OverflowMode  # Slow to load, and seldom needed.

    conceal(url)
    for name in ("apprise", "urllib3"):  # Their logs quote parts of URLs, which `conceal` would miss.
        logging.getLogger(name).disabled = True
        logging.getLogger(name).propagate = False
    services = Apprise(asset=AppriseAsset(app_id="Updraft", app_desc="Updraft", async_mode=False))
    services.add(url)
    for service in services:
        service.retry = 0  # A failed request may have been delivered.
        if service.overflow_mode == OverflowMode.UPSTREAM:  # The service would refuse a long message.
            service.overflow_mode = OverflowMode.TRUNCATE
    return services
