from bot.actions.public.flair import Flair as Flair
from bot.actions.public.flair import Tier as Tier
