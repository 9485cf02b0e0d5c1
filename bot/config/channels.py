"""The settings of flair and replies."""

from bot.actions.public.flair import Flair as FlairSettings
from bot.actions.public.flair import Tier
from bot.actions.public.reply import Reply as ReplySettings

__all__ = ["FlairSettings", "ReplySettings", "Tier"]
