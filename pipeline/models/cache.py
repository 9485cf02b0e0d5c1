"""Stored models, loaded on first use."""

from functools import lru_cache
from typing import NamedTuple

import structlog

from pipeline.items import Stage
from pipeline.ledger import Ledger, registry
from pipeline.models.model import CorruptModelError, Model

log = structlog.get_logger()

MAX_LOADED = 48  # A post model takes under 1 MB, and a few milliseconds to load.


class NamedModel(NamedTuple):
    name: str
    model: Model


class ModelCache:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        # A name can come back after its community is erased, so the engine then makes a new cache.
        self._load_cached = lru_cache(MAX_LOADED)(self._load)

    def champion(self, community: str, stage: Stage) -> NamedModel | None:
        """Return the model in service now, whichever process put it there. A damaged one is replaced."""
        while name := registry.champion_name(self._ledger, community, stage):
            if model := self.named(name):
                return NamedModel(name, model)
            log.error("model.corrupt", model=name)
            registry.mark_corrupt(self._ledger, name)
        return None

    def named(self, name: str) -> Model | None:
        """Return any model that has served, or None if it is damaged or no longer stored."""
        try:
            return self._load_cached(name)
        except CorruptModelError:
            return None

    def _load(self, name: str) -> Model:
        return Model.from_bytes(registry.artefact_of(self._ledger, name) or b"")
