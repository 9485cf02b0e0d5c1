"""Choosing texts for a study, and counting their words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.items import Item, Kind, Record

SEED = 0
STOP_WORDS = ENGLISH_STOP_WORDS | frozenset(
    "im ive id ill youre youve youll youd hes shes theyre theyve weve thats theres whats "  # noqa: SIM905 (prose)
    "dont doesnt didnt isnt arent wasnt werent wont wouldnt shouldnt havent hasnt does did".split()
)

_WORD = re.compile(r"[^\W_]{2,}")
_NOISE = re.compile(r"https?://\S+|['\N{RIGHT SINGLE QUOTATION MARK}]")


def whole_text(item: Item) -> str:
    return f"{item.title}\n{item.body}".strip()


def words(text: str) -> list[str]:
    """Return a text's words, case-folded, without links or stop words."""
    return [word for word in _WORD.findall(_NOISE.sub("", text.casefold())) if word not in STOP_WORDS]


def may_be_english(text: str) -> bool:
    """Return False only if the text is probably in another language."""
    language, chance = _languages().classify(_NOISE.sub("", text)[:300].lower())
    return language in ("en", "pcm") or chance < 0.5  # Casual English often reads as Nigerian Pidgin.


@cache
def _languages() -> Any:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


class Vocabulary:
    """The words found in at least `minimum` of some documents."""

    def __init__(self, documents: Sequence[list[str]], minimum: int) -> None:
        self._counter = CountVectorizer(analyzer=list, min_df=minimum, dtype=np.float32)
        try:
            self.words: Array = self._counter.fit(documents).get_feature_names_out()
        except ValueError:
            raise UpdraftError(f"No word but stop words is in {minimum:,} or more of the texts.") from None

    def count(self, documents: Iterable[list[str]]) -> csr_array:
        return csr_array(self._counter.transform(documents))


def of_kind(records: Sequence[Record], kind: Kind | None, *, usual: Kind | None = None) -> list[Record]:
    """Return the records of one kind, since posts and comments are scored differently.

    That is `kind` if given, or else `usual` if there is any of it, or else the commoner kind.
    """
    counts = Counter(record.item.kind for record in records)
    if kind is None and counts:
        kind = usual if usual in counts else counts.most_common(1)[0][0]
    if kind not in counts:
        raise UpdraftError(f"There are no {kind or 'text'}s to study.")
    return [record for record in records if record.item.kind == kind]


def scored_once(records: Iterable[Record]) -> list[Record]:
    """Return the records that have a score, without an author's repeats of the same text.

    A copy of a training text in the test part would let a model score well by memory alone.
    """
    first: dict[tuple[str, ...], Record] = {}
    for record in records:
        if record.score is not None:
            item = record.item
            first.setdefault((item.community, item.author, item.title, item.body), record)
    return list(first.values())


def by_community(records: Iterable[Record]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.item.community].append(record)
    return dict(sorted(groups.items()))


def scores_of(records: Iterable[Record]) -> Array:
    return np.array([record.score for record in records])


def above_percentile(records: Sequence[Record], percentile: float) -> Array:
    """Return whether each score is above that percentile of its own community's scores."""
    bars = {name: np.percentile(scores_of(own), percentile) for name, own in by_community(records).items()}
    above: Array = scores_of(records) > np.array([bars[record.item.community] for record in records])
    return above
