"""Which of a listing's items are recorded, and in what form."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from bot.actions.channels.flair import is_bot_flair
from bot.config.overrides import effective_settings
from bot.daemon.context import Context
from bot.daemon.forum_clock import TOLERANCE_S
from bot.forums.base import Snapshot
from pipeline.files.hindsight import without_hindsight
from pipeline.items import Item, Record
from pipeline.ledger import adoption, erasures, intake


async def new_records(context: Context, community: str, snapshots: Collection[Snapshot]) -> list[Record]:
    """As `usable_records`, leaving out the items that the ledger already has."""
    adoption.release_names(context.ledger, [snapshot.item for snapshot in snapshots])
    names = (snapshot.item.name for snapshot in snapshots)
    handled = intake.handled(context.ledger, names, context.clock.now())
    new = [snapshot for snapshot in snapshots if snapshot.item.name not in handled]
    return await usable_records(context, community, new) if new else []


async def usable_records(context: Context, community: str, snapshots: Iterable[Snapshot]) -> list[Record]:
    """Return the items as they were posted, with their present scores.

    Items are left out if they are gone, are the bot's own, or date from before the community was forgotten.
    """
    account = (await context.forum_of(community).sign_in()).lower()
    flair_settings = effective_settings(context.config, context.ledger, community).flair
    erased_at = erasures.latest(context.ledger, community) or 0
    now = context.clock.now()
    records = []
    for snapshot in snapshots:
        item = as_posted(snapshot)
        if snapshot.gone or item.created <= erased_at or (account and item.author.lower() == account):
            continue
        if item.flair and is_bot_flair(flair_settings, snapshot):
            item = replace(item, flair="")
        if item.created > now + TOLERANCE_S:  # A federated item is dated by its own server's clock.
            item = replace(item, created=now)
        records.append(Record(item, snapshot.score, snapshot.comments))
    return records


def as_posted(snapshot: Snapshot) -> Item:
    """Return the item without later edit notes or flair, which could give its outcome away."""
    return without_hindsight(snapshot.item, edited=snapshot.edited)
