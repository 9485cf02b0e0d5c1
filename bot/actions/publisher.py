"""Deciding on flair and replies: when a post first earns them, as it is read again, and when it settles."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from bot.actions.channel import PAUSED, STALE, SWITCHED_OFF, UNSHOWN, Channel, Draft
from bot.actions.grounds import grounds
from bot.config.community import CommunitySettings
from bot.config.templates import facts, fill, uses
from pipeline.engine import Engine
from pipeline.items import Forecast, Item
from pipeline.ledger import Ledger, actions
from pipeline.ledger.actions import Action, Intent
from pipeline.signals.comparison import is_unshown

POPULAR = "public"


@dataclass(frozen=True)
class Publisher:
    engine: Engine
    subreddit: CommunitySettings
    now: float
    paused: bool

    def decide(self, pairs: Sequence[tuple[Item, Forecast]]) -> list[int]:
        posts = [(item, forecast) for item, forecast in pairs if item.kind == "post"]
        earlier, intents = defaultdict(list), []
        for action in actions.of_items(self.engine.ledger, (i.name for i, f in posts if f.age_s)):
            earlier[action.name, action.channel].append(action)
        for name, channel in self.subreddit.channels.items():
            for item, forecast in posts:
                if own := earlier.get((item.name, name)):
                    intents += self._revise(channel, own, forecast)
                elif forecast.p_popular >= channel.threshold:
                    intents += self._open(name, channel, item, forecast)
        return intents

    def _open(self, name: str, channel: Channel, item: Item, forecast: Forecast) -> list[int]:
        chance = forecast.p_popular
        cause = f"{chance:.0%} likely to be popular, and the threshold is {channel.threshold:.0%}"
        intent = self._intent(item.community, name, forecast, channel.opening(chance), cause)
        # In this order, "switched off" marks just what would have been done.
        objection = STALE if self.now - item.created > channel.stale_after.total_seconds() else None
        objection = objection or channel.objection(item) or (PAUSED if self.paused else None)
        unshown = is_unshown(item.name)
        if channel.enabled and not objection:
            intent = replace(intent, arm="unshown" if unshown else "shown", awaiting=True)
        objection = objection or (UNSHOWN if unshown else None if channel.enabled else SWITCHED_OFF)
        return actions.record(self.engine.ledger, intent, objection, self.now)

    def _revise(self, channel: Channel, earlier: list[Action], forecast: Forecast) -> list[int]:
        if not channel.enabled or earlier[0].status not in ("intended", "done"):
            return []
        last = [action for action in earlier if action.status in ("intended", "done")][-1]
        if (draft := channel.revision(forecast.p_popular, last)) is None:
            return []
        cause = f"now {forecast.p_popular:.0%} likely to be popular"
        intent = self._intent(last.community, last.channel, forecast, draft, cause)
        if (intent.text, intent.label) == (last.text, last.label):
            return []
        intent = replace(intent, occasion=f"update at {forecast.age_s:.0f} s")
        return actions.record(self.engine.ledger, intent, PAUSED if self.paused else None, self.now)

    def _intent(self, community: str, channel: str, forecast: Forecast, draft: Draft, cause: str) -> Intent:
        values = facts(community, forecast, forecast.p_popular)
        if uses(draft.template, "reasons"):
            values["reasons"] = grounds(self.engine, forecast)
        return Intent(
            community=community,
            name=forecast.name,
            channel=channel,
            purpose=POPULAR,
            cause=cause,
            label=draft.label,
            text=fill(draft.template, values),
        )


def follow_up(ledger: Ledger, community: str, subreddit: CommunitySettings, now: float) -> list[int]:
    """Record what is left to do on the posts that have settled, and return the ids of the new intents."""
    intents = []
    with ledger.transaction():
        for first in actions.take_awaiting(ledger, community):
            if not actions.has_written(ledger, first.id):
                continue
            channel = subreddit.channels[first.channel]
            earlier = [a for a in actions.of_items(ledger, [first.name]) if a.channel == first.channel]
            ((score, popular),) = ledger.rows("SELECT score, popular FROM items WHERE name = ?", [first.name])
            if (text := channel.ending(earlier, score, popular)) is not None:
                intent = Intent(
                    community=community,
                    name=first.name,
                    channel=first.channel,
                    purpose=POPULAR,
                    occasion="outcome",
                    cause="the post has settled",
                    text=text,
                )
                intents += actions.record(ledger, intent, None if channel.enabled else SWITCHED_OFF, now)
    return intents
