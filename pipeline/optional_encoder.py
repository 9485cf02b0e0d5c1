"""The engine's use of the sentence encoder: loading it, going on without it, and the guard that needs it."""

from collections.abc import Iterable, Mapping, Sequence
from threading import Lock

import numpy as np
import structlog

from pipeline.arrays import Array
from pipeline.encoder import Encoder, EncoderError, load_encoder
from pipeline.guard import Guard
from pipeline.items import Item, Reading

log = structlog.get_logger()


class OptionalEncoder:
    """Holds the encoder named by `source`, or none if that is empty. It touches no ledger.

    With `on_first_use`, the first call that needs the encoder loads it. Otherwise only `load` does.
    """

    def __init__(self, source: str, *, on_first_use: bool) -> None:
        self._source, self._load_on_use = source, on_first_use
        self._lock = Lock()
        self._encoder: Encoder | None = None
        self._fault = "The sentence encoder has not been loaded yet." if source else ""

    def load(self) -> None:
        """Try to load the encoder, which may download it. A failure is left in `fault`."""
        with self._lock:  # A thread that comes second waits, or it would go on without the encoder.
            try:
                if self._fault:
                    encoder = load_encoder(self._source)
                    Guard(encoder)  # The first one encodes its examples, which must not hold up a forecast.
                    self._encoder, self._fault = encoder, ""
            except EncoderError as error:
                self._fault = str(error)
                log.warning("encoder.unavailable", cause=self._fault)
            self._load_on_use = False

    @property
    def encoder(self) -> Encoder | None:
        if self._load_on_use:
            self.load()
        return self._encoder

    @property
    def fault(self) -> str:
        """Why the configured encoder is not in use, or "" if it is or none is configured."""
        return "" if self.encoder else self._fault

    def encode(self, events: Iterable[Item | Reading]) -> dict[str, Array]:
        """Return the vectors of the posts among the events, by name. Any thread may call this."""
        posts = [event for event in events if isinstance(event, Item) and event.kind == "post"]
        if not posts or not self.encoder:
            return {}
        return dict(zip([post.name for post in posts], self.encoder.encode_posts(posts), strict=True))

    def vectors_for(self, posts: Sequence[Item], ready: Mapping[str, Array]) -> Array | None:
        """Return a row for each post, encoding those that are not ready. None if there is no encoder."""
        if not self.encoder:
            return None
        fresh = self.encode(post for post in posts if post.name not in ready)
        return np.array([fresh.get(post.name, ready.get(post.name)) for post in posts])

    def sensitive(self, posts: Sequence[Item], vectors: Array | None) -> list[bool]:
        """Return the guard's verdicts. Without the encoder that it should have, it withholds everything."""
        if self._source and vectors is None:
            return [True] * len(posts)
        return Guard(self.encoder).sensitive(posts, vectors)
