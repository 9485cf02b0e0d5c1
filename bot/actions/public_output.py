"""Deciding on flair and replies: when a post first earns them, as it is read again, and when it settles."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from bot.actions import templates, withheld
from bot.actions.channels import public_channels
from bot.actions.channels.public import Content, PublicChannel
from bot.config.community import CommunitySettings
from pipeline.engine import Engine
from pipeline.items import Forecast, Item
from pipeline.ledger import Ledger, actions
from pipeline.ledger.actions import PUBLIC, Action, Intent
from pipeline.signals.comparison import is_unshown


@dataclass(frozen=True)
class PublicPolicy:
    engine: Engine
    settings: CommunitySettings
    now: float
    paused: bool

    def decide(self, pairs: Sequence[tuple[Item, Forecast]]) -> list[int]:
        """Record the flair and replies that the forecasts call for. Return the ids of the new intents."""
        posts = [(item, forecast) for item, forecast in pairs if item.kind == "post"]
        reread = (item.name for item, forecast in posts if forecast.age_s)
        earlier = defaultdict(list)
        for action in actions.of_items(self.engine.ledger, reread):
            earlier[action.name, action.channel].append(action)
        intents = []
        for name, channel in public_channels(self.settings).items():
            for item, forecast in posts:
                if (item.name, name) in earlier:
                    intents += self._update(channel, earlier[item.name, name], forecast)
                elif forecast.p_popular >= channel.settings.threshold:
                    intents += self._first(name, channel, item, forecast)
        return intents

    def _first(self, name: str, channel: PublicChannel, item: Item, forecast: Forecast) -> list[int]:
        chance, enabled = forecast.p_popular, channel.settings.enabled
        cause = f"{chance:.0%} likely to be popular, and the threshold is {channel.settings.threshold:.0%}"
        intent = self._intent(item.community, name, forecast, channel.first_content(chance), cause)
        reason = self._why_ineligible(name, channel, item)
        unshown = is_unshown(item.name)
        if enabled and not reason:
            intent = replace(intent, arm="unshown" if unshown else "shown", awaiting=True)
        if unshown:
            reason = reason or withheld.UNSHOWN
        if not enabled:  # Checked last, so that it marks just what would otherwise have been done.
            reason = reason or withheld.SWITCHED_OFF
        return actions.record(self.engine.ledger, intent, reason, self.now)

    def _why_ineligible(self, name: str, channel: PublicChannel, item: Item) -> str | None:
        if self.now - item.created > channel.settings.stale_after.total_seconds():
            return withheld.STALE
        if name == "flair" and item.flair:
            return withheld.HAS_FLAIR
        if self.paused:
            return withheld.PAUSED
        return None

    def _update(self, channel: PublicChannel, earlier: list[Action], forecast: Forecast) -> list[int]:
        if not channel.settings.enabled or earlier[0].status not in ("intended", "done"):
            return []
        last = [action for action in earlier if action.status in ("intended", "done")][-1]
        content = channel.updated_content(forecast.p_popular, last)
        if content is None:
            return []
        cause = f"now {forecast.p_popular:.0%} likely to be popular"
        intent = self._intent(last.community, last.channel, forecast, content, cause)
        if (intent.text, intent.label) == (last.text, last.label):
            return []
        intent = replace(intent, occasion=f"update at {forecast.age_s:.0f} s")
        return actions.record(self.engine.ledger, intent, withheld.PAUSED if self.paused else None, self.now)

    def _intent(
        self, community: str, channel: str, forecast: Forecast, content: Content, cause: str
    ) -> Intent:
        values = templates.forecast_values(community, forecast, forecast.p_popular)
        if templates.uses(content.template, "reasons"):
            values["reasons"] = templates.reasons_clause(self.engine, forecast)
        return Intent(
            community=community,
            name=forecast.name,
            channel=channel,
            purpose=PUBLIC,
            cause=cause,
            label=content.label,
            text=templates.fill(content.template, values),
        )


def follow_up(ledger: Ledger, community: str, settings: CommunitySettings, now: float) -> list[int]:
    """Record what is left to do on the posts that have settled. Return the ids of the new intents."""
    intents = []
    with ledger.transaction():
        for first in actions.take_awaiting(ledger, community):
            if not actions.has_written(ledger, first.id):
                continue
            channel = public_channels(settings)[first.channel]
            earlier = [a for a in actions.of_items(ledger, [first.name]) if a.channel == first.channel]
            text = channel.final_text(earlier, *actions.item_outcome(ledger, first.name))
            if text is None:
                continue
            intent = Intent(
                community=community,
                name=first.name,
                channel=first.channel,
                purpose=PUBLIC,
                occasion="outcome",
                cause="the post has settled",
                text=text,
            )
            reason = None if channel.settings.enabled else withheld.SWITCHED_OFF
            intents += actions.record(ledger, intent, reason, now)
    return intents
