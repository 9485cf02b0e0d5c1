"""The channels through which the bot writes. To add one, give it settings and a row in these tables."""

from collections.abc import Awaitable, Callable

from bot.actions.channels import flair, private, reply
from bot.actions.channels.public import PublicChannel
from bot.actions.delivery import Delivery
from bot.config.community import CommunitySettings

# Makes each write through `Delivery.write_once`. After a fault, it is called again from the start.
Deliver = Callable[[Delivery], Awaitable[None]]

CHANNELS: dict[str, Deliver] = {
    "flair": flair.deliver,
    "reply": reply.deliver,
    "apprise": private.send_webhooks,
    "modmail": private.send_modmail,
    "report": private.send_report,
    "wiki": private.write_wiki,
}


def public_channels(settings: CommunitySettings) -> dict[str, PublicChannel]:
    """Return the channels that voters see, by name."""
    return {"flair": flair.Flair(settings.flair), "reply": reply.Reply(settings.reply)}
