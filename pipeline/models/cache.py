"""Stored models, loaded when first wanted."""

from functools import lru_cache

import structlog

from pipeline.items import Stage
from pipeline.ledger import Ledger, registry
from pipeline.models.model import CorruptModelError, Model

log = structlog.get_logger()


class ModelCache:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._champions: dict[tuple[str, Stage], tuple[str, Model]] = {}
        self._past = lru_cache(maxsize=8)(self._load)

    def champion(self, community: str, stage: Stage) -> tuple[str, Model] | None:
        """The name and model in service now, whichever process put it there."""
        query = "SELECT name FROM models WHERE community = ? AND stage = ? AND status = 'champion'"
        while name := self._ledger.value(query, [community, stage]):
            serving = self._champions.get((community, stage))
            if serving and serving[0] == name:
                return serving
            if model := self._load(name):
                self._champions[community, stage] = name, model
            else:
                log.error("model.corrupt", model=name)
                registry.mark_corrupt(self._ledger, name)
        return None

    def named(self, name: str) -> Model | None:
        """Any model that has served. None if it is damaged or gone."""
        return dict(self._champions.values()).get(name) or self._past(name)

    def _load(self, name: str) -> Model | None:
        try:
            return Model.from_bytes(
                self._ledger.value("SELECT artefact FROM models WHERE name = ?", [name]) or b""
            )
        except CorruptModelError:
            return None
