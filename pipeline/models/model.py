"""A trained model: a calibrated network, with what is needed to run it, explain it and store it."""

import zlib
from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np
from msgspec import Struct
from scipy.special import expit

from pipeline.arrays import Array, Columns, matrix_of
from pipeline.errors import UpdraftError
from pipeline.items import Outcome
from pipeline.models.network import Network, Scaler

FORMAT = 2

# The network's first outputs are the chances that the final score's percentile is above each of these cuts.
# The rest are secondary: a comment's chance of being buried, or a post's of reaching each comment count.
PERCENTILE_CUTS = np.array([0.1, 0.3, 0.5, 0.75, 0.95])
COMMENT_COUNTS = np.array([1, 3, 8, 20, 50, 120, 300])
POPULAR_OUTPUT, BREAKOUT_OUTPUT, SECONDARY_OUTPUT = 3, 4, 5
_OUTPUTS = {
    "popular": POPULAR_OUTPUT,
    "breakout": BREAKOUT_OUTPUT,
    "buried": SECONDARY_OUTPUT,
    "busy": SECONDARY_OUTPUT + 3,
}

Parts = tuple[Network, Network]


class CorruptModelError(Exception):
    """Stored bytes are not the model that was written."""


class Prediction(Struct, frozen=True):
    """A model's outputs for several items. Scores are percentiles, which a day's bar turns into points."""

    p_popular: Array
    p_breakout: Array
    secondary: Array  # A post's expected comments, or a comment's chance of being buried.
    percentiles: Array  # A row each for the range's low end, its median and its high end.


class Model(Struct, frozen=True):
    names: list[str]  # The features that it reads.
    of_comments: bool
    scaler: Scaler
    network: Network
    parts: Parts  # The networks that were blended into `network`. The next training may start from them.
    secondary_steps: Array  # What each secondary output adds to the secondary outcome.
    tail: float = 0.1  # The chance left outside each end of the score range.
    topics: Array | None = None  # See `features.groups.topics`.
    topics_at: float = 0  # When they were found.

    def predict(self, columns: Columns) -> Prediction:
        """Return a prediction for each row. A feature that the columns lack counts as average."""
        chances = expit(self.network.log_odds(self._inputs(columns)))
        popular, secondary = chances[:, POPULAR_OUTPUT], chances[:, SECONDARY_OUTPUT:] @ self.secondary_steps
        if self.of_comments:
            secondary = np.minimum(secondary, 1 - popular)
        return Prediction(
            p_popular=popular,
            p_breakout=np.minimum(chances[:, BREAKOUT_OUTPUT], popular),
            secondary=secondary,
            percentiles=quantiles(chances, [self.tail, 0.5, 1 - self.tail]),
        )

    def contributions(self, columns: Columns, outcome: Outcome = "popular") -> Columns:
        """Return how far each feature moved an outcome's log-odds from those of an average item."""
        output = _OUTPUTS[outcome]
        return dict(zip(self.names, self.network.contributions(self._inputs(columns), output).T, strict=True))

    def to_bytes(self) -> bytes:
        """Return a format number and MessagePack, compressed. zlib's checksum reveals any damage."""
        return zlib.compress(bytes([FORMAT]) + msgspec.msgpack.encode(self, enc_hook=_pack), 1)

    @classmethod
    def from_bytes(cls, artefact: bytes) -> Self:
        """Raises CorruptModelError for damaged bytes, and UpdraftError for a newer format."""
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

    def _inputs(self, columns: Columns) -> Array:
        return self.scaler.apply(matrix_of(columns, self.names))


def quantiles(chances: Array, levels: Sequence[float]) -> Array:
    """Return a row for each level, with each item's percentile at that level of its forecast distribution.

    That distribution is linear between the item's chances at `PERCENTILE_CUTS`.
    """
    cumulative = np.zeros((len(chances), len(PERCENTILE_CUTS) + 2))
    cumulative[:, 1:-1] = np.sort(1 - chances[:, :SECONDARY_OUTPUT], axis=1)
    cumulative[:, -1] = 1
    segments_covered = (np.reshape(levels, (-1, 1, 1)) - cumulative[:, :-1]) / (np.diff(cumulative) + 1e-9)
    percentiles: Array = segments_covered.clip(0, 1) @ np.diff([0, *PERCENTILE_CUTS, 1])
    return percentiles


def _pack(array: Array) -> tuple[tuple[int, ...], bytes]:
    return array.shape, array.astype("<f4").tobytes()


def _unpack(_type: type, packed: Any) -> Array:
    shape, data = packed
    return np.frombuffer(data, "<f4").reshape(shape)
