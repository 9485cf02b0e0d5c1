"""The channels that voters see. Each module here is one, under the name of its section in the config."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from pydantic import create_model

from pipeline.settings import Section

if TYPE_CHECKING:
    from bot.actions.public.flair import Flair
    from bot.actions.public.reply import Reply

    class Channels(Section):
        """Those that other code asks for by name. A new one need not be listed."""

        flair: Flair = Flair()
        reply: Reply = Reply()

else:
    _found = {each.name: import_module(f"{__name__}.{each.name}").CHANNEL for each in iter_modules(__path__)}
    Channels = create_model(
        "Channels", __base__=Section, **{name: (channel, channel()) for name, channel in _found.items()}
    )
