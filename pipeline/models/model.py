"""The trained models, with what is needed to run them, explain them and store them.

A `NetworkModel` forecasts a post or a comment at posting. A `CorrectionModel` corrects a post's forecast
when it is read again.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from scipy.special import expit, logit

from pipeline.arrays import Array, Columns, matrix_of
from pipeline.clock import MINUTE
from pipeline.errors import UpdraftError
from pipeline.items import Outcome
from pipeline.models.network import Network, Scaler

FORMAT = 2

# A model's first outputs are the log-odds that the final score's percentile is above each of these cuts.
# The rest are secondary: they are about a comment being buried, or about a post's comments.
PERCENTILE_CUTS = np.array([0.1, 0.3, 0.5, 0.75, 0.95])
POPULAR_OUTPUT, BREAKOUT_OUTPUT, SECONDARY_OUTPUT = 3, 4, 5
OUTPUTS: dict[Outcome, int] = {
    "popular": POPULAR_OUTPUT,
    "breakout": BREAKOUT_OUTPUT,
    "buried": SECONDARY_OUTPUT,
    "busy": SECONDARY_OUTPUT,
}
COMMENT_COUNTS = np.array([1, 3, 8, 20, 50, 120, 300])  # A post's network has an output for reaching each.
POSTED = ("posted.popular", "posted.breakout")  # The columns that hold a post's log-odds at posting,
USUAL_LOG_ODDS = np.array([-1.3, -3.2])  # and their values for a typical post.
POSTED_LOWER_CUTS = ("posted.above_10", "posted.above_30", "posted.above_50")

Parts = tuple[Network, Network]


class CorruptModelError(Exception):
    """Stored bytes are not the model that was written."""


class Prediction(Struct, frozen=True):
    """A model's outputs for several items. Scores are percentiles, which a day's bar turns into points.

    What does not apply to the kind of item, or cannot be known, is NaN.
    """

    p_popular: Array
    p_breakout: Array
    percentiles: Array  # A row each for the range's low end, its median and its high end.
    p_buried: Array
    p_busy: Array
    comments: Array


class Model(Struct, frozen=True, kw_only=True):
    names: list[str]  # The features that it reads.
    scaler: Scaler
    of_comments: bool = False
    tail: float = 0.1  # The chance left outside each end of the score range.
    topics: Array | None = None  # See `features.groups.topics`.
    topics_at: float = 0  # When they were found.

    def outputs(self, columns: Columns) -> Array:
        """Return a row of outputs for each row of the columns. A missing feature counts as average."""
        raise NotImplementedError

    def contributions(self, columns: Columns, outcome: Outcome = "popular") -> Columns:
        """Return how far each feature moved an outcome's log-odds from those of an average item."""
        raise NotImplementedError

    def predict(self, columns: Columns) -> Prediction:
        outputs = self.outputs(columns)
        chances = expit(outputs[:, :SECONDARY_OUTPUT])
        popular = chances[:, POPULAR_OUTPUT]
        p_buried = p_busy = comments = np.full(len(outputs), np.nan)
        if self.of_comments:
            p_buried = np.minimum(expit(outputs[:, SECONDARY_OUTPUT]), 1 - popular)
        else:
            p_busy, comments = self._discussion(outputs[:, SECONDARY_OUTPUT:], columns)
        return Prediction(
            p_popular=popular,
            p_breakout=np.minimum(chances[:, BREAKOUT_OUTPUT], popular),
            percentiles=quantiles(chances, [self.tail, 0.5, 1 - self.tail]),
            p_buried=p_buried,
            p_busy=p_busy,
            comments=comments,
        )

    def to_bytes(self) -> bytes:
        """Return a format number and MessagePack, compressed. zlib's checksum reveals any damage."""
        return zlib.compress(bytes([FORMAT]) + msgspec.msgpack.encode(self, enc_hook=_pack), 1)

    @staticmethod
    def from_bytes(artefact: bytes) -> "Model":
        """Raises CorruptModelError for damaged bytes, and UpdraftError for a newer format."""
        try:
            stored = zlib.decompress(artefact)
            if stored[0] > FORMAT:
                raise UpdraftError(
                    f"A model has format {stored[0]}, and this Updraft knows formats up to {FORMAT}. "
                    "It was left untouched: upgrade Updraft."
                )
            model: Model = _DECODER.decode(stored[1:])
        except (zlib.error, TypeError, msgspec.DecodeError) as error:
            raise CorruptModelError from error
        return model

    def _discussion(self, secondary: Array, columns: Columns) -> tuple[Array, Array]:
        """Return each post's chance of being busy and its expected comments, from the secondary outputs."""
        raise NotImplementedError

    def _scaled(self, columns: Columns) -> Array:
        return self.scaler.apply(matrix_of(columns, self.names))


class NetworkModel(Model, frozen=True, kw_only=True, tag="network"):
    network: Network
    parts: Parts  # The networks that were blended into `network`. The next training may start from them.
    secondary_steps: Array  # What reaching each of COMMENT_COUNTS adds to a post's expected comments.

    def outputs(self, columns: Columns) -> Array:
        return self.network.log_odds(self._scaled(columns))

    def contributions(self, columns: Columns, outcome: Outcome = "popular") -> Columns:
        mix = np.zeros((len(columns[next(iter(columns))]), len(self.network.output_bias)))
        if outcome == "busy":
            mix[:, SECONDARY_OUTPUT:] = np.nan_to_num(_busy_mix(columns))
        else:
            mix[:, OUTPUTS[outcome]] = 1
        return dict(zip(self.names, self.network.contributions(self._scaled(columns), mix).T, strict=True))

    def _discussion(self, secondary: Array, columns: Columns) -> tuple[Array, Array]:
        return expit((secondary * _busy_mix(columns)).sum(axis=1)), expit(secondary) @ self.secondary_steps


class CorrectionModel(Model, frozen=True, kw_only=True, tag="correction"):
    """A linear correction to the log-odds that were forecast at posting, so with no news it says the same.

    Its one secondary output is the logarithm of one more than the comments still to come.
    """

    coefficients: Array  # A row for each column of `correction_inputs`, and a column for each output.
    busy_intercept: float  # These two turn `busy_margin` into log-odds.
    busy_slope: float
    mean_factor: float  # The mean count is above the one that the mean logarithm gives, by this factor.

    def outputs(self, columns: Columns) -> Array:
        inputs = correction_inputs(self._scaled(columns), columns)
        outputs: Array = inputs @ self.coefficients + correction_offsets(columns)
        return outputs

    def contributions(self, columns: Columns, outcome: Outcome = "popular") -> Columns:
        output = OUTPUTS[outcome]
        terms = correction_inputs(self._scaled(columns), columns) * self.coefficients[:, output]
        plain, by_age = np.hsplit(terms[:, 1:], 2)
        moves = dict(zip([*self.names, *POSTED], (plain + by_age).T, strict=True))
        if outcome != "busy":
            offsets = dict(zip(POSTED, (_posted_log_odds(columns) - USUAL_LOG_ODDS).T, strict=True))
            moves[f"posted.{outcome}"] += offsets[f"posted.{outcome}"]
            return moves
        # The comments so far count directly as well, by leaving fewer to go.
        from_nothing = busy_margin(np.zeros(1), columns | {"discussion.comments": np.zeros(len(terms))})
        moves["discussion.comments"] += np.nan_to_num(busy_margin(np.zeros(1), columns) - from_nothing)
        return {name: self.busy_slope * move for name, move in moves.items()}

    def _discussion(self, secondary: Array, columns: Columns) -> tuple[Array, Array]:
        log_to_come = secondary[:, 0]
        p_busy = expit(self.busy_intercept + self.busy_slope * busy_margin(log_to_come, columns))
        (so_far,) = matrix_of(columns, ["discussion.comments"]).T
        return p_busy, so_far + np.maximum(self.mean_factor * np.exp(log_to_come) - 1, 0)


def correction_inputs(scaled: Array, columns: Columns) -> Array:
    """Return a 1, the features and the log-odds at posting, and then the last two times the reading's age."""
    features = np.column_stack([scaled, _posted_log_odds(columns) - USUAL_LOG_ODDS])
    age_s = np.nan_to_num(matrix_of(columns, ["votes.age_s"]), nan=0)
    age = np.log1p(age_s / (10 * MINUTE)) / 2 - 0.9  # From about -0.5 at ten minutes to 0.5 at three hours.
    return np.hstack([np.ones_like(age), features, features * age], dtype=np.float32)


def correction_offsets(columns: Columns) -> Array:
    """Return what each output is before its correction."""
    popular, breakout = _posted_log_odds(columns).T
    logged = matrix_of(columns, POSTED_LOWER_CUTS)
    stand_in = (popular - USUAL_LOG_ODDS[0])[:, None] + logit(1 - PERCENTILE_CUTS[:POPULAR_OUTPUT])
    lower_cuts = np.where(np.isnan(logged), stand_in, logged)
    return np.column_stack([lower_cuts, popular, breakout, np.zeros_like(popular)])


def posted_lower_cuts(post_model: Model, at_posting: Columns) -> Columns:
    """Return the outputs that a forecast at posting does not store, but that its score range rests on."""
    return dict(zip(POSTED_LOWER_CUTS, post_model.outputs(at_posting)[:, :POPULAR_OUTPUT].T, strict=True))


def busy_margin(log_to_come: Array, columns: Columns) -> Array:
    """Return the logarithm of the comments to come, less that of the comments needed to be busy."""
    bar, so_far = matrix_of(columns, ["busy_bar.comments", "discussion.comments"]).T
    margin: Array = log_to_come - np.log1p(np.maximum(np.floor(bar) + 1 - so_far, 0))
    return margin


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


def _posted_log_odds(columns: Columns) -> Array:
    """Return the log-odds of popular and breakout at posting. The online model stands in for no forecast."""
    logged = matrix_of(columns, POSTED)
    online = matrix_of(columns, ["wording.soft_label", "context.soft_label"]).sum(axis=1, keepdims=True)
    stand_in = np.nan_to_num(online - USUAL_LOG_ODDS[0]) + USUAL_LOG_ODDS
    return np.where(np.isnan(logged), stand_in, logged)


def _busy_mix(columns: Columns) -> Array:
    """Return the weights that interpolate the outputs for COMMENT_COUNTS to each post's busy bar."""
    (bar,) = matrix_of(columns, ["busy_bar.comments"]).T
    log_counts, wanted = np.log(COMMENT_COUNTS), np.log(np.floor(bar) + 1)
    lower = np.searchsorted(log_counts[1:-1], wanted)  # Beyond the last count, this extrapolates.
    share = (wanted - log_counts[lower]) / np.diff(log_counts)[lower]
    mix, rows = np.zeros((len(bar), len(COMMENT_COUNTS))), np.arange(len(bar))
    mix[rows, lower], mix[rows, lower + 1] = 1 - share, share
    return mix


def _pack(array: Array) -> tuple[tuple[int, ...], bytes]:
    return array.shape, array.astype("<f4").tobytes()


def _unpack(_type: type, packed: Any) -> Array:
    shape, data = packed
    return np.frombuffer(data, "<f4").reshape(shape)


_DECODER = msgspec.msgpack.Decoder(NetworkModel | CorrectionModel, dec_hook=_unpack)
