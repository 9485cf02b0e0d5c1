"""The channels that only moderators see: chat services, modmail, the mod queue and the wiki."""

import hashlib
import textwrap
from functools import partial

from bot import webhooks
from bot.actions import quoting
from bot.actions.delivery import Delivery
from bot.forums import naming
from bot.forums.base import RefusedError, require

WIKI_PAGE = "updraft_digest"
MAX_REPORT_LENGTH = 100  # Reddit's limit, which is the lowest of any forum's.
_UNCONFIRMED = "unconfirmed"


async def send_webhooks(delivery: Delivery) -> None:
    """Send to each Apprise URL. These cannot be asked what they received, so nothing is sent twice."""
    if not delivery.webhooks:
        raise RefusedError("the operator has set no chat address for this community", lasting=True)
    title = f"{naming.community_label(delivery.action.community)}: {delivery.action.label}"
    body = await delivery.text_with_quotation(quoting.for_chat)

    async def send(url: str) -> str:
        return "" if await webhooks.send(url, title, body) else _UNCONFIRMED

    async def give_up() -> str:
        return _UNCONFIRMED

    results = []
    for url in delivery.webhooks:
        step = hashlib.blake2b(url.encode(), key=delivery.ledger.hash_key, digest_size=8).hexdigest()
        results.append(await delivery.write_once(step, partial(send, url), give_up))
    if _UNCONFIRMED in results:
        why = f"{results.count(_UNCONFIRMED)} of {len(results)} addresses did not confirm; not sent again"
        raise RefusedError(why, lasting=True)


async def send_modmail(delivery: Delivery) -> None:
    """Write to all the moderators. The subject is unique, so that the message can be found again."""
    modmail, action = require(delivery.forum.modmail), delivery.action
    body = await delivery.text_with_quotation(quoting.for_markdown)
    await delivery.write_once(
        "modmail",
        lambda: modmail.send_modmail(action.community, action.label, body),
        lambda: modmail.find_modmail(action.community, action.label, action.decided_at),
        resend="after lag",
    )


async def send_report(delivery: Delivery) -> None:
    """Report the item, which puts it in the mod queue."""
    reporter = require(delivery.forum.reporter)
    snapshot = await delivery.fetch()
    reason = textwrap.shorten(delivery.text, MAX_REPORT_LENGTH, placeholder="…")

    async def find() -> str | None:
        return "" if snapshot and delivery.account.lower() in snapshot.reported_by else None

    await delivery.write_once(
        "report", lambda: reporter.report(delivery.item.name, reason), find, resend="never"
    )


async def write_wiki(delivery: Delivery) -> None:
    """Write to a page that only moderators can read. A new page is public, so it is restricted first."""
    wiki, community = require(delivery.forum.wiki), delivery.action.community
    heading = f"# {delivery.action.label}"
    present = await wiki.read_wiki(community, WIKI_PAGE)

    async def find() -> str | None:
        return "" if present and present.startswith(heading) else None

    write = partial(wiki.write_wiki, community, WIKI_PAGE)
    if present is None:
        await delivery.write_once("create", lambda: write("Nothing yet."))
    await delivery.write_once("restrict", lambda: wiki.restrict_wiki(community, WIKI_PAGE))
    await delivery.write_once("write", lambda: write(f"{heading}\n\n{delivery.text}"), find)
