"""Tells moderators when a post reaches the whole forum's front page, and so brings in outsiders."""

from bot.actions.alerts import cap_reached
from bot.actions.base_policy import Policy
from bot.config.community import CommunitySettings
from bot.config.overrides import effective_settings
from bot.daemon.context import Context
from bot.forums import naming
from bot.forums.base import ForumError
from pipeline.clock import DAY
from pipeline.ledger import actions, backups, items, pauses
from pipeline.ledger.actions import FRONT_PAGE, Intent


class FrontPageWatcher:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def run_once(self) -> None:
        """Look at the front page for each community whose busy alerts are sent somewhere."""
        context, failure = self._context, None
        for community in context.config.followed:
            settings = effective_settings(context.config, context.ledger, community)
            if not (settings.busy.front_page and settings.busy.send_to):
                continue
            try:
                names = await context.forum_of(community).front_page(community)
            except ForumError as error:
                failure = error  # Raised last, so that one forum's outage does not hide another's posts.
                continue
            for intent in self._record(community, settings, names):
                await context.queue.actions.add(intent)
        if failure:
            raise failure

    def _record(self, community: str, settings: CommunitySettings, names: set[str]) -> list[int]:
        context, ledger, now = self._context, self._context.ledger, self._context.clock.now()
        policy = Policy(context.engine, community, settings, now, pauses.in_force(ledger, community, now))
        told = {action.name for action in actions.of_items(ledger, names) if action.purpose == FRONT_PAGE}
        restored_at = backups.restored_at(ledger) or 0  # A lost ledger may have told of any earlier post.
        posts = [post for post in items.find(ledger, names - told).values() if post.created > restored_at]
        place, intents = naming.front_page_label(community), []
        for post in sorted(posts, key=lambda post: -post.created):
            sent = [a for a in actions.alerts_since(ledger, community, FRONT_PAGE, now - DAY) if not a.why]
            reason = cap_reached(settings.busy, sent, now)
            with ledger.transaction():
                for channel in settings.busy.send_to:
                    intent = Intent(
                        community=community,
                        name=post.name,
                        channel=channel,
                        purpose=FRONT_PAGE,
                        cause=f"it was seen on {place}",
                        label=f"On the front page ({naming.short_id(post.name)})",
                        text=f"This post has reached {place}. Expect comments from outside the community.",
                    )
                    intents += policy.record(intent, reason, now)
        return intents
