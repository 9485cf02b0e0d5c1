"""Stored models, loaded on first use."""

from functools import lru_cache
from typing import NamedTuple

import structlog

from pipeline.items import Stage
from pipeline.ledger import Ledger, registry
from pipeline.models.model import CorruptModelError, Model

log = structlog.get_logger()

CACHED_PAST_MODELS = 8  # Models that no longer serve are loaded only to explain their old forecasts.


class NamedModel(NamedTuple):
    name: str
    model: Model


class ModelCache:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._champions: dict[tuple[str, Stage], NamedModel] = {}
        self._load_past = lru_cache(CACHED_PAST_MODELS)(self._load)

    def champion(self, community: str, stage: Stage) -> NamedModel | None:
        """Return the model in service now, whichever process put it there. A damaged one is replaced."""
        while name := registry.champion_name(self._ledger, community, stage):
            cached = self._champions.get((community, stage))
            if cached and cached.name == name:
                return cached
            if model := self._load(name):
                self._champions[community, stage] = NamedModel(name, model)
            else:
                log.error("model.corrupt", model=name)
                registry.mark_corrupt(self._ledger, name)
        return None

    def named(self, name: str) -> Model | None:
        """Return any model that has served, or None if it is damaged or no longer stored."""
        return dict(self._champions.values()).get(name) or self._load_past(name)

    def _load(self, name: str) -> Model | None:
        try:
            return Model.from_bytes(registry.artefact_of(self._ledger, name) or b"")
        except CorruptModelError:
            return None
