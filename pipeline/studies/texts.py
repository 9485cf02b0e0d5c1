"""Choosing texts for a study, and counting their words."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import astuple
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
WHOLE_TEXT = pl.concat_str("title", "body", separator="\n").str.strip_chars()

_WORD = re.compile(r"[^\W_]{2,}")
_NOISE = re.compile(r"https?://\S+|['\N{RIGHT SINGLE QUOTATION MARK}]")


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
    """The words found in at least `fewest` of some documents."""

    def __init__(self, documents: Sequence[list[str]], minimum: int) -> None:
        self._counter = CountVectorizer(analyzer=list, min_df=minimum, dtype=np.float32)
        try:
            self.words: Array = self._counter.fit(documents).get_feature_names_out()
        except ValueError:
            raise UpdraftError(f"No word but stop words is in {minimum:,} or more of the texts.") from None

    def count(self, documents: Iterable[list[str]]) -> csr_array:
        return csr_array(self._counter.transform(documents))


def of_kind(table: pl.DataFrame, kind: Kind | None, *, usual: Kind | None = None) -> pl.DataFrame:
    """Return the texts of one kind, since posts and comments are scored differently.

    That is `kind` if given, or else `usual` if there is any of it, or else the commoner kind.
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


def table_of(records: Sequence[Record]) -> pl.DataFrame:
    """Return records as the table that `read_texts` makes of files."""
    schema = {name: pl.Float64 if name == "created" else pl.String for name in Item.__struct_fields__}
    rows = [(*astuple(record.item), record.score) for record in records]
    return pl.DataFrame(rows, {**schema, "score": pl.Int64}, orient="row")
