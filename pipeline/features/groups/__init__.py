"""The groups of features. To add one, add a module here.

Its `groups(scene, kind)` makes those that describe that kind of item. If they read the columns of other
modules, its `AFTER` names those.
"""

from graphlib import TopologicalSorter
from importlib import import_module
from pkgutil import iter_modules

from pipeline.features.group import FeatureGroup
from pipeline.features.scene import Scene
from pipeline.items import Kind


def groups_for(scene: Scene, kind: Kind) -> list[FeatureGroup]:
    """In an order in which each finds the columns that it reads."""
    modules = {found.name: import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)}
    order = TopologicalSorter({name: getattr(module, "AFTER", ()) for name, module in modules.items()})
    return [group for name in order.static_order() for group in modules[name].groups(scene, kind)]
