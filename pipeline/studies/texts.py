"""Texts for the studies: from the ledger, by kind, and as counts of words."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.items import Item, Kind

SEED = 0
STOP_WORDS = ENGLISH_STOP_WORDS | frozenset(
    "im ive id ill youre youve youll youd hes shes theyre theyve weve thats theres whats "  # noqa: SIM905 (prose)
    "dont doesnt didnt isnt arent wasnt werent wont wouldnt shouldnt havent hasnt does did".split()
)
WHOLE_TEXT = pl.concat_str("title", "body", separator="\n").str.strip_chars()

_WORD = re.compile(r"[^\W_]{2,}")
_NOISE = re.compile(r"https?://\S+|['\N{RIGHT SINGLE QUOTATION MARK}]")


def words(text: str) -> list[str]:
    """Case-folded letters and digits, without links or stop words."""
    return [word for word in _WORD.findall(_NOISE.sub("", text.casefold())) if word not in STOP_WORDS]


def may_be_english(text: str) -> bool:
    """A text too short to tell is kept."""
    language, chance = _languages().classify(_NOISE.sub("", text)[:300].lower())
    return language in ("en", "pcm") or chance < 0.5  # Casual English often reads as Nigerian Pidgin.


@cache
def _languages() -> Any:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


class Vocabulary:
    """The words found in at least `fewest` of some documents."""

    def __init__(self, documents: Sequence[list[str]], fewest: int) -> None:
        self._counter = CountVectorizer(analyzer=list, min_df=fewest, dtype=np.float32)
        try:
            self.words: Array = self._counter.fit(documents).get_feature_names_out()
        except ValueError:
            raise UpdraftError(f"No word but stop words is in {fewest:,} or more of the texts.") from None

    def count(self, documents: Iterable[list[str]]) -> csr_array:
        return csr_array(self._counter.transform(documents))


def of_kind(table: pl.DataFrame, kind: Kind | None, *, usual: Kind | None = None) -> pl.DataFrame:
    """Posts and comments are scored differently, so a study takes one kind.

    That is the kind asked for, or else the study's usual one if there is any of it, or else the commoner.
    """
    kinds = table["kind"]
    chosen = kind or (usual if usual in kinds.unique().to_list() else kinds.mode().max())
    if not chosen or not (kinds == chosen).any():
        raise UpdraftError(f"There are no {kind or 'text'}s to study.")
    return table.filter(kind=chosen)


def communities(table: pl.DataFrame) -> dict[str, pl.DataFrame]:
    return {
        str(name): part for (name,), part in sorted(table.partition_by("community", as_dict=True).items())
    }


def items_of(table: pl.DataFrame) -> list[Item]:
    columns = table.with_columns(pl.col("created").fill_null(0)).select(Item.__struct_fields__)
    return [Item(*row) for row in columns.iter_rows()]
