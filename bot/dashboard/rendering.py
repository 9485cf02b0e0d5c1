"""The Jinja environment, its filters, and HTML responses."""

from datetime import UTC, datetime

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.forums.naming import community_label, link
from pipeline.charts import chance
from pipeline.clock import MINUTE
from pipeline.items import Item
from pipeline.models.reasons import span


def count(number: float, noun: str = "") -> str:
    return f"{number:,.0f} {noun}{'s' if noun and abs(round(number)) != 1 else ''}".strip()


def delay(seconds: float) -> str:
    return count(seconds, "second") if seconds < 2 * MINUTE else span(seconds)


def date_time(seconds: float) -> str:
    at = datetime.fromtimestamp(seconds, UTC)
    return f"{at.day} {at:%b %Y, %H:%M} UTC"


def headline(item: Item) -> str:
    text = item.title or item.body
    if not text:
        return f"A {item.kind} whose text is no longer kept"
    return text if item.title or len(text) <= 200 else text[:200] + "…"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


_templates = Environment(
    loader=PackageLoader("bot.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    each.__name__: each
    for each in (chance, community_label, count, date_time, delay, headline, link, sentence, span)
}


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(template: str, /, **values: object) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def html_response(html: str, status: int = 200) -> web.Response:
    return web.Response(text=html, status=status, content_type="text/html")


def error_page(status: int, title: str, text: str) -> web.Response:
    return html_response(render("notice", title=title, text=text), status)
