"""Which posts get no flair or reply: those that the guard finds sensitive, and those moderators exclude."""

from functools import lru_cache

from bot.actions import excluded_authors, withheld
from bot.config.channels import ExcludeSettings
from bot.config.community import CommunitySettings
from pipeline import guard
from pipeline.engine import Engine
from pipeline.items import Forecast, Item

_word_pattern = lru_cache(maxsize=1024)(guard.word_pattern)


def why_excluded_when_forecast(
    engine: Engine, settings: CommunitySettings, post: Item, forecast: Forecast
) -> str | None:
    """Return why nothing public may go on a post, from the guard's verdict when it was first seen."""
    if engine.encoder_fault:
        return withheld.NO_ENCODER
    if forecast.sensitive is not False:  # None means that it was never checked.
        return guard.MARKS.get(post.mark, withheld.SENSITIVE)
    return _excluded_by_moderators(settings.exclude, post, (post.flair,))


def why_excluded_now(
    engine: Engine, settings: CommunitySettings, post: Item, flairs: tuple[str, ...]
) -> str | None:
    """Return why nothing public may go on a post as it stands. It may have been edited, pinned or marked."""
    has_consent = bool(engine.settings.encoder) or settings.public_without_encoder
    if engine.encoder_fault or not has_consent:
        return withheld.NO_ENCODER
    return engine.guard.reason(post) or _excluded_by_moderators(settings.exclude, post, (post.flair, *flairs))


def _excluded_by_moderators(exclude: ExcludeSettings, post: Item, flairs: tuple[str, ...]) -> str | None:
    if exclude.words and _word_pattern(exclude.words).search(guard.folded(f"{post.title}\n{post.body}")):
        return withheld.EXCLUDED_WORD
    if {flair.casefold() for flair in exclude.flairs} & {flair.strip().casefold() for flair in flairs}:
        return withheld.EXCLUDED_FLAIR
    if excluded_authors.is_listed(post.author, exclude.authors):
        return withheld.EXCLUDED_AUTHOR
    if any(f".{post.domain.lower()}".endswith(f".{_host(site)}") for site in exclude.sites):
        return withheld.EXCLUDED_SITE
    return None


def _host(site: str) -> str:
    """Return "example.com" for that, for "https://www.Example.com/news" and for "*.example.com"."""
    return site.lower().split("://")[-1].partition("/")[0].lstrip("*.").removeprefix("www.")
