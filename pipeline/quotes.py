"""Finding a user's name and words in what other people wrote."""

import re
from collections.abc import Iterable

from pipeline.items import Item

# So many words in a row count as a quotation. Fewer suffice in a thread where the user wrote.
_RUN_IN_THREAD = 4
_RUN_ELSEWHERE = 8

_WORD = re.compile(r"[^\W_]+")
_MARKED_QUOTE = re.compile(r'^\s*(?:>|&gt;)(.+)$|["“]([^"“”\n]+)["”]', re.MULTILINE)


class QuoteFinder:
    """Recognises the items that name a user or repeat their words. It errs toward finding too many."""

    def __init__(self, user: str, own_items: Iterable[Item]) -> None:
        self._runs: set[tuple[str, ...]] = set()
        self._by_thread: dict[str, list[list[str]]] = {}
        for item in own_items:
            words = _words(_text(item))
            self._runs |= _runs(words, _RUN_ELSEWHERE)
            self._by_thread.setdefault(item.post or item.name, []).append(words)
        self._name = _name_pattern(user, bare=bool(self._by_thread))

    def matches(self, item: Item) -> bool:
        text = _text(item)
        if self._name.search(f"{text} {item.url} {item.flair}"):
            return True
        if not self._by_thread:
            return False
        words = _words(text)
        if not self._runs.isdisjoint(_runs(words, _RUN_ELSEWHERE)):
            return True
        return any(_quotes(text, words, own) for own in self._by_thread.get(item.post, []))


def _quotes(text: str, words: list[str], own: list[str]) -> bool:
    """Whether a comment repeats a few of these words in a row, or any of them in quotation marks."""
    marked = (tuple(_words(block or inline)) for block, inline in _MARKED_QUOTE.findall(text))
    if any(quote and quote in _runs(own, len(quote)) for quote in marked):
        return True
    return not _runs(own, _RUN_IN_THREAD).isdisjoint(_runs(words, _RUN_IN_THREAD))


def _name_pattern(user: str, *, bare: bool) -> re.Pattern[str]:
    """Match a mention of the user or a link to them, and with `bare` the name alone.

    A bare name may be an ordinary word, so it should count only for someone who is known to have posted.
    """
    name, _, host = user.partition("@")
    written = re.escape(name).replace("_", r"\\?_")  # Editors escape underscores.
    prefix = r"(?<![^\W_])" if bare else r"(?:\bu/|\buser/|(?<!\w)@)"
    other_host = rf"(?!@(?!{re.escape(host)}\b))" if host else "(?!@)"
    return re.compile(rf"{prefix}{written}(?![^\W_]|\\?[_-]\w){other_host}", re.IGNORECASE)


def _text(item: Item) -> str:
    return f"{item.title}\n{item.body}"


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _runs(words: list[str], length: int) -> set[tuple[str, ...]]:
    """Return every sequence of `length` consecutive words."""
    return set(zip(*(words[start:] for start in range(length)), strict=False))
