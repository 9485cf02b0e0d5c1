"""A trained model: boosted trees on top of a linear fit, calibrated into a full forecast."""

import zlib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import lightgbm
import msgspec
import numpy as np
from scipy.special import expit, logit

from pipeline.errors import UpdraftError
from pipeline.features.group import Array, Columns, matrix_of

FORMAT = 1
LINEAR_SHARE = 0.3


class CorruptModelError(Exception):
    """Stored bytes that are not the model that was written."""


@dataclass(frozen=True)
class Outlook:
    """Forecasts for several items. Scores are still percentiles, which a day's bar turns into points."""

    p_popular: Array
    p_breakout: Array
    side: Array  # A post's expected comments, or a comment's chance of being buried.
    standings: Array  # A row each for the low end, the median and the high end.


def squash(matrix: Array) -> Array:
    """Tame long tails for the linear fit."""
    squashed: Array = np.copysign(np.log1p(np.abs(matrix)), matrix)
    return squashed


def standardise(squashed: Array, centres: Array, spreads: Array) -> Array:
    scaled: Array = np.clip((squashed - centres) / spreads, -4, 4)
    scaled[np.isnan(scaled)] = 0
    return scaled


@dataclass(frozen=True)
class Model:
    names: list[str]
    of_comments: bool
    merit_trees: str
    side_trees: str
    centres: Array
    spreads: Array
    slopes: Array
    intercept: float
    popular_link: Array  # Logistic weights on `evidence`.
    breakout_link: Array
    knots: Array  # Values of merit, and below, the quantiles of standing at each.
    quantiles: Array
    topics: Array  # See `features.topics`. Empty when there was too little text.
    topics_at: float

    def forecast(self, columns: Columns) -> Outlook:
        matrix = matrix_of(columns, self.names)
        evidence = self.evidence(matrix)
        p_popular = expit(evidence @ self.popular_link)
        side = self._side.predict(matrix, num_threads=1)
        return Outlook(
            p_popular=p_popular,
            p_breakout=np.minimum(expit(evidence @ self.breakout_link), p_popular),
            side=np.minimum(side, 1 - p_popular) if self.of_comments else np.asarray(side),
            standings=np.array([np.interp(evidence[:, 1], self.knots, row) for row in self.quantiles]),
        )

    def evidence(self, matrix: Array) -> Array:
        """What the calibration weighs: a constant, merit in log-odds, and how rare popularity is today."""
        trees = self._merit.predict(matrix, raw_score=True, num_threads=1)
        merit = (1 - LINEAR_SHARE) * trees + LINEAR_SHARE * (
            self._scaled(matrix) @ self.slopes + self.intercept
        )
        share = np.nan_to_num(matrix[:, self.names.index("bar.share")], nan=0.25).clip(0.02, 0.5)
        return np.column_stack([np.ones(len(matrix)), merit, logit(share) - logit(0.25)])

    def contributions(self, columns: Columns, *, side: bool = False) -> Columns:
        """How far each feature moved the log-odds of popularity, or of the side outcome, from the usual."""
        matrix = matrix_of(columns, self.names)
        trees = self._side if side else self._merit
        moves = np.asarray(trees.predict(matrix, pred_contrib=True, num_threads=1))[:, :-1]
        if not side:
            moves = (1 - LINEAR_SHARE) * moves + LINEAR_SHARE * self._scaled(matrix) * self.slopes
            moves *= self.popular_link[1]
        return dict(zip(self.names, moves.T, strict=True))

    def _scaled(self, matrix: Array) -> Array:
        return standardise(squash(matrix), self.centres, self.spreads)

    @cached_property
    def _merit(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.merit_trees)

    @cached_property
    def _side(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.side_trees)

    def to_bytes(self) -> bytes:
        """Compressed MessagePack: data only, with zlib's checksum to reveal damage."""
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {
            name: plain.pop(name) for name, value in list(plain.items()) if isinstance(value, np.ndarray)
        }
        packed = {name: (array.dtype.str, array.shape, array.tobytes()) for name, array in arrays.items()}
        return zlib.compress(msgspec.msgpack.encode({"format": FORMAT, "plain": plain, "arrays": packed}), 1)

    @classmethod
    def from_bytes(cls, artefact: bytes) -> Self:
        try:
            stored = msgspec.msgpack.decode(zlib.decompress(artefact))
        except (zlib.error, TypeError, msgspec.DecodeError) as error:
            raise CorruptModelError from error
        if stored["format"] > FORMAT:
            raise UpdraftError(
                f"A model has format {stored['format']}, and this Updraft knows formats up to {FORMAT}. "
                "It was left untouched: upgrade Updraft."
            )
        arrays = {
            name: np.frombuffer(data, kind).reshape(shape)
            for name, (kind, shape, data) in stored["arrays"].items()
        }
        return cls(**stored["plain"], **arrays)
