"""How an item is written, whatever it is about: its length, capitals, punctuation and format."""

import string

from pipeline.arrays import Columns, columns_of
from pipeline.features.group import Batch, FeatureGroup
from pipeline.items import Item

_CAPITALS = string.ascii_uppercase.encode()
_DIGITS = string.digits.encode()

_TEXT_NAMES = (
    "length.characters",
    "length.words",
    "style.word_length",
    "style.capitals",
    "style.digits",
    "style.questions",
    "style.exclamations",
    "style.commas",
    "style.starts_lower",
    "style.ends_with_stop",
)
_BODY_NAMES = ("style.paragraphs", "style.links", "style.quotes")
_POST_NAMES = (
    "length.body",
    "format.self",
    "format.picture",
    "format.video",
    "format.url_length",
    "format.url_query",
    "format.https",
    "style.title_case",
    "style.body_questions",
)


def _text_features(text: str) -> tuple[float, ...]:
    raw = text.encode(errors="replace")
    size, words = len(raw) or 1, text.count(" ") + 1
    return (
        len(text),
        words,
        len(text) / words,
        1 - len(raw.translate(None, _CAPITALS)) / size,
        1 - len(raw.translate(None, _DIGITS)) / size,
        text.count("?"),
        text.count("!"),
        text.count(","),
        text[:1].islower(),
        text.endswith("."),
    )


def _body_features(text: str) -> tuple[float, ...]:
    return text.count("\n\n"), text.count("://"), text.count("\n>") + text.startswith(">")


def _post_features(item: Item) -> tuple[float, ...]:
    url, words = item.url.lower(), item.title.split()
    is_self = item.domain.startswith("self.") or not (item.domain or url)
    return (
        len(item.body),
        is_self,
        url.endswith((".jpg", ".jpeg", ".png", ".gif", ".gifv", ".webp"))
        or item.domain.startswith(("i.", "imgur.")),
        "youtu" in item.domain or item.domain.startswith(("v.", "vimeo.")),
        0 if is_self else len(url),
        "?" in url,
        url.startswith("https"),
        sum(word[0].isupper() for word in words) / (len(words) or 1),
        item.body.count("?"),
    )


class PostStyle(FeatureGroup):
    def describe(self, batch: Batch) -> Columns:
        rows = (
            _text_features(item.title) + _body_features(item.body) + _post_features(item)
            for item in batch.items
        )
        return columns_of(_TEXT_NAMES + _BODY_NAMES + _POST_NAMES, rows)


class CommentStyle(FeatureGroup):
    def describe(self, batch: Batch) -> Columns:
        return columns_of(
            _TEXT_NAMES + _BODY_NAMES,
            (_text_features(item.body) + _body_features(item.body) for item in batch.items),
        )
