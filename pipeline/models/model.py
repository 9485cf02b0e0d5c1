"""A trained model: a network, calibrated into a full forecast."""

import zlib
from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np
from msgspec import Struct
from scipy.special import expit

from pipeline.arrays import Array, Columns, matrix_of
from pipeline.errors import UpdraftError
from pipeline.models.network import Network, Scaler

FORMAT = 2

# The network's first outputs are the chances that a score's percentile passes each of these cuts.
# The rest are a comment's chance of being buried, or a post's of reaching several comment counts.
CUTS = np.array([0.1, 0.3, 0.5, 0.75, 0.95])
POPULAR_OUTPUT, BREAKOUT_OUTPUT, SECONDARY_OUTPUT = 3, 4, 5

Parts = tuple[Network, Network]


class CorruptModelError(Exception):
    """Stored bytes that are not the model that was written."""


class Prediction(Struct, frozen=True):
    """Forecasts for several items. Scores are still percentiles, which a day's bar turns into points."""

    p_popular: Array
    p_breakout: Array
    secondary: Array  # A post's expected comments, or a comment's chance of being buried.
    percentiles: Array  # A row each for the low end, the median and the high end.


class Model(Struct, frozen=True):
    names: list[str]
    of_comments: bool
    scaler: Scaler
    network: Network
    parts: Parts  # The networks that were blended into it. The next training starts from them.
    secondary_steps: Array  # What reaching each SECONDARY_OUTPUT output adds to the secondary outcome.
    tail: float = 0.1  # The chance left outside each end of the score range.
    topics: Array | None = None  # See `features.groups.topics`.
    topics_at: float = 0

    def forecast(self, columns: Columns) -> Prediction:
        chances = expit(self.network.log_odds(self._inputs(columns)))
        popular, secondary = chances[:, POPULAR_OUTPUT], chances[:, SECONDARY_OUTPUT:] @ self.secondary_steps
        return Prediction(
            p_popular=popular,
            p_breakout=np.minimum(chances[:, BREAKOUT_OUTPUT], popular),
            secondary=np.minimum(secondary, 1 - popular) if self.of_comments else secondary,
            percentiles=quantiles(chances, [self.tail, 0.5, 1 - self.tail]),
        )

    def contributions(self, columns: Columns, output: int = POPULAR_OUTPUT) -> Columns:
        """How far each feature moved an output's log-odds from those of an average item."""
        return dict(zip(self.names, self.network.contributions(self._inputs(columns), output).T, strict=True))

    def _inputs(self, columns: Columns) -> Array:
        return self.scaler.apply(matrix_of(columns, self.names))

    def to_bytes(self) -> bytes:
        """A format number, then compressed MessagePack: data only, with zlib's checksum to reveal damage."""
        return zlib.compress(bytes([FORMAT]) + msgspec.msgpack.encode(self, enc_hook=_pack), 1)

    @classmethod
    def from_bytes(cls, artefact: bytes) -> Self:
        try:
            stored = zlib.decompress(artefact)
            if stored[0] > FORMAT:
                raise UpdraftError(
                    f"A model has format {stored[0]}, and this Updraft knows formats up to {FORMAT}. "
                    "It was left untouched: upgrade Updraft."
                )
            return msgspec.msgpack.decode(stored[1:], type=cls, dec_hook=_unpack)
        except (zlib.error, TypeError, msgspec.DecodeError) as error:
            raise CorruptModelError from error


def quantiles(chances: Array, levels: Sequence[float]) -> Array:
    """A row of percentiles for each level, read off the line through each item's chances at the cuts."""
    below = np.zeros((len(chances), len(CUTS) + 2))
    below[:, 1:-1], below[:, -1] = np.sort(1 - chances[:, :SECONDARY_OUTPUT], axis=1), 1
    passed = (np.reshape(levels, (-1, 1, 1)) - below[:, :-1]) / (np.diff(below) + 1e-9)
    percentiles: Array = passed.clip(0, 1) @ np.diff([0, *CUTS, 1])
    return percentiles


def _pack(array: Array) -> tuple[tuple[int, ...], bytes]:
    return array.shape, array.astype("<f4").tobytes()


def _unpack(_type: type, packed: Any) -> Array:
    shape, data = packed
    return np.frombuffer(data, "<f4").reshape(shape)
