"""The channels that only moderators see. Each module here is one, under the name that `send_to` takes."""

from importlib import import_module
from pkgutil import iter_modules

from bot.actions.channel import Outlet

OUTLETS: dict[str, Outlet] = {
    module.name: import_module(f"{__name__}.{module.name}").OUTLET for module in iter_modules(__path__)
}
