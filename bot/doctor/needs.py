"""What Reddit must grant for each thing that a config switches on."""

from bot.actions.channel import Need
from bot.actions.private import OUTLETS
from bot.config import Subreddit


def needs(subreddit: Subreddit) -> dict[str, Need]:
    found = {"reading": Need(("identity", "read"))}
    found |= {name: channel.need for name, channel in subreddit.channels.items() if channel.enabled}
    if templates(subreddit):
        found["flair templates"] = Need(("flair",))
    for send_to in (*(alert.send_to for alert in subreddit.alerts.values()), subreddit.digest.send_to):
        found |= {name: OUTLETS[name].need for name in send_to}
    if subreddit.commands:
        found["commands"] = Need(("privatemessages",))
    return found


def templates(subreddit: Subreddit) -> list[str]:
    tiers = subreddit.flair.ladder if subreddit.flair.enabled else []
    return list(dict.fromkeys(tier.template_id for tier in tiers if tier.template_id))
