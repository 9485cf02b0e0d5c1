"""Deciding on flair and replies: when a post first earns them, as it is read again, and when it settles."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.actions import templates, withheld
from bot.actions.base_policy import Policy
from bot.actions.channels import public_channels
from bot.actions.channels.public import Content, PublicChannel
from bot.actions.exclusions import why_excluded_when_forecast
from bot.actions.pausing import is_paused
from bot.config.community import CommunitySettings
from bot.forums import naming
from pipeline.items import Forecast, Item
from pipeline.ledger import Ledger, actions, pauses
from pipeline.ledger.actions import PUBLIC, Action, Intent
from pipeline.signals.comparison import is_unshown


class PublicPolicy(Policy):
    def decide(self, pairs: Sequence[tuple[Item, Forecast]]) -> list[int]:
        """Record the flair and replies that the forecasts call for. Return the ids of the new intents."""
        channels = public_channels(self.settings)
        lowest = min(channel.settings.threshold for channel in channels.values())
        has_updates = self.settings.flair.enabled
        intents = []
        # In order of age, since a dry run has several forecasts of a post at once.
        for item, forecast in sorted(pairs, key=lambda pair: pair[1].age_s):
            if item.kind != "post" or not (forecast.p_popular >= lowest or (has_updates and forecast.age_s)):
                continue
            on_post = actions.of_items(self.engine.ledger, [item.name]) if forecast.age_s else []
            for name, channel in channels.items():
                earlier = [action for action in on_post if action.channel == name]
                if earlier:
                    intents += self._update(channel, earlier, item, forecast)
                elif forecast.p_popular >= channel.settings.threshold:
                    intents += self._first(name, channel, item, forecast)
        return intents

    def _first(self, name: str, channel: PublicChannel, post: Item, forecast: Forecast) -> list[int]:
        chance, enabled = forecast.p_popular, channel.settings.enabled
        cause = f"{chance:.0%} likely to be popular, and the threshold is {channel.settings.threshold:.0%}"
        intent = self._intent(name, forecast, channel.first_content(chance), cause)
        reason = self._why_ineligible(name, channel, post, forecast)
        unshown = is_unshown(post.name)
        if enabled and not reason and not self.is_dry_run:
            intent = replace(intent, arm="unshown" if unshown else "shown", awaiting=True)
        if unshown:
            reason = reason or withheld.UNSHOWN
        if not enabled:  # Checked last, so that it marks just what would otherwise have been done.
            reason = reason or withheld.SWITCHED_OFF
        return self.record(intent, reason, self.decision_time(post.created + forecast.age_s))

    def _why_ineligible(
        self, name: str, channel: PublicChannel, post: Item, forecast: Forecast
    ) -> str | None:
        excluded = why_excluded_when_forecast(self.engine, self.settings, post, forecast)
        if excluded:
            return excluded
        age_s = self.decision_time(post.created + forecast.age_s) - post.created
        if age_s > channel.settings.stale_after.total_seconds():
            return withheld.STALE
        if name == "flair" and post.flair and not naming.has_flair_list(self.community):
            return withheld.HAS_FLAIR
        if is_paused(self.pauses, name, PUBLIC):
            return withheld.PAUSED
        return None

    def _update(
        self, channel: PublicChannel, earlier: list[Action], post: Item, forecast: Forecast
    ) -> list[int]:
        if not channel.settings.enabled or not withheld.went_ahead(earlier[0]):
            return []
        last = [action for action in earlier if withheld.went_ahead(action)][-1]
        content = channel.updated_content(forecast.p_popular, last)
        if content is None:
            return []
        cause = f"now {forecast.p_popular:.0%} likely to be popular"
        intent = self._intent(last.channel, forecast, content, cause)
        if (intent.text, intent.label) == (last.text, last.label):
            return []
        intent = replace(intent, occasion=f"update at {forecast.age_s:.0f} s")
        return self.record(intent, None, self.decision_time(post.created + forecast.age_s))

    def _intent(self, channel: str, forecast: Forecast, content: Content, cause: str) -> Intent:
        values = templates.forecast_values(self.community, forecast, forecast.p_popular)
        if "reasons" in templates.placeholders(content.text):
            values["reasons"] = templates.reasons_clause(self.engine, forecast, "popular")
        return Intent(
            community=self.community,
            name=forecast.name,
            channel=channel,
            purpose=PUBLIC,
            cause=cause,
            label=content.template_id,
            text=templates.fill(content.text, values),
        )


def follow_up(ledger: Ledger, community: str, settings: CommunitySettings, now: float) -> list[int]:
    """Record what is left to do on the posts that have settled. Return the ids of the new intents."""
    in_force, intents = pauses.in_force(ledger, community, now), []
    with ledger.transaction():
        for name, channel in public_channels(settings).items():
            if not is_paused(in_force, name, PUBLIC):
                for first in actions.take_awaiting(ledger, community, name):
                    intents += _follow_up_on(ledger, channel, first, now)
    return intents


def _follow_up_on(ledger: Ledger, channel: PublicChannel, first: Action, now: float) -> list[int]:
    if not actions.has_written(ledger, first.id):
        return []
    earlier = [action for action in actions.of_items(ledger, [first.name]) if action.channel == first.channel]
    text = channel.final_text(earlier, *actions.item_outcome(ledger, first.name))
    if text is None:
        return []
    intent = Intent(
        community=first.community,
        name=first.name,
        channel=first.channel,
        purpose=PUBLIC,
        occasion="outcome",
        cause="the post has settled",
        text=text,
    )
    return actions.record(ledger, intent, None if channel.settings.enabled else withheld.SWITCHED_OFF, now)
