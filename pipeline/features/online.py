"""The feature groups that learn weights as items settle, and keeping those weights in the ledger."""

from pipeline.arrays import Array
from pipeline.encoder import Encoder
from pipeline.features.group import FeatureGroup, SettledBatch
from pipeline.features.groups.meaning import Meaning
from pipeline.features.groups.topics import Topics
from pipeline.features.groups.wording import Wording
from pipeline.items import Kind
from pipeline.ledger import Ledger, learned

# One community's weights for one kind of item take 2 MB, and a few milliseconds to load.
MAX_LOADED = 24
MAX_LOADED_IN_REPLAY = 96  # A replay visits every community at each step, and must save what it unloads.
MAX_UPDATE_BYTES = 4_000_000  # Beyond this, rewriting the weights is cheaper than reading their updates.


class OnlineGroups:
    """Those of one community and kind."""

    def __init__(self, ledger: Ledger, community: str, kind: Kind, encoder: Encoder | None) -> None:
        self.topics, self.wording = Topics(), Wording(kind)
        self.groups: list[FeatureGroup] = [self.topics, self.wording] if kind == "post" else [self.wording]
        if encoder and kind == "post":
            self.groups.append(Meaning(encoder.fingerprint, encoder.dimensions))
        self._ledger, self._community, self._kind = ledger, community, kind
        self._update_bytes, self._unsaved = 0, False
        self._weights = {name: array for group in self.groups for name, array in group.weights().items()}
        # Stored weights that no group claims are kept, since the encoder may be missing only for now.
        self._unclaimed: dict[str, Array] = learned.read_weights(ledger, community, kind)
        for name, array in self._weights.items():
            stored = self._unclaimed.pop(name, None)
            if stored is not None and stored.shape == array.shape:  # A changed feature learns afresh.
                array[...] = stored

    def learn(self, settled: SettledBatch, *, durable: bool) -> None:
        """Learn from outcomes. If `durable`, also store what was learned, in the caller's transaction."""
        before = {name: array.copy() for name, array in self._weights.items()} if durable else {}
        for group in self.groups:
            group.learn(settled)
        self._unsaved = not durable or self._update_bytes > MAX_UPDATE_BYTES
        if not self._unsaved:
            self._update_bytes += learned.save_update(
                self._ledger, self._community, self._kind, before, self._weights
            )
        elif durable:
            self.save()

    def save(self) -> None:
        """Store the weights whole, if the ledger lacks some of what they have learned."""
        if self._unsaved:
            learned.save_weights(self._ledger, self._community, self._kind, self._weights | self._unclaimed)
            self._update_bytes, self._unsaved = 0, False


class OnlineCache:
    """Holds the most recently used communities' weights, so that memory does not grow with their number."""

    def __init__(self, ledger: Ledger, *, durable: bool) -> None:
        self._ledger, self._durable = ledger, durable
        # Least recently used first, each with the encoder that it was loaded for.
        self._loaded: dict[tuple[str, Kind], tuple[OnlineGroups, Encoder | None]] = {}

    def get(self, community: str, kind: Kind, encoder: Encoder | None) -> OnlineGroups:
        online, loaded_for = self._loaded.pop((community, kind), (None, None))
        if online and loaded_for is not encoder:
            online.save()
            online = None
        online = online or OnlineGroups(self._ledger, community, kind, encoder)
        self._loaded[community, kind] = online, encoder
        if len(self._loaded) > (MAX_LOADED if self._durable else MAX_LOADED_IN_REPLAY):
            oldest, _ = self._loaded.pop(next(iter(self._loaded)))
            oldest.save()
        return online

    def learn(self, community: str, kind: Kind, encoder: Encoder | None, settled: SettledBatch) -> None:
        self.get(community, kind, encoder).learn(settled, durable=self._durable)

    def drop(self, community: str) -> None:
        """Drop a community's weights without saving them."""
        self._loaded = {key: entry for key, entry in self._loaded.items() if key[0] != community}

    def checkpoint(self, limit: int) -> None:
        for online, _ in self._loaded.values():
            online.save()
        learned.merge_updates(self._ledger, limit)
