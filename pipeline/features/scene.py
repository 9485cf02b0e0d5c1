"""What a community's groups of features share."""

from pipeline.features.arrivals import Arrivals
from pipeline.features.threads import Threads
from pipeline.items import Kind
from pipeline.labels import Bars
from pipeline.ledger import Ledger


class Scene:
    def __init__(self, ledger: Ledger, name: str) -> None:
        self.ledger, self.name = ledger, name
        self.bars: dict[Kind, Bars] = {
            "post": Bars(ledger, name, "post"),
            "comment": Bars(ledger, name, "comment"),
        }
        self.arrivals, self.threads = Arrivals(), Threads()
