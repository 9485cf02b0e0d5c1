"""Templates into HTML, and figures into words."""

from datetime import UTC, datetime
from urllib.parse import quote

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.charts import chance
from pipeline.clock import MINUTE
from pipeline.items import Item
from pipeline.models.reasons import span


def count(number: float, noun: str = "") -> str:
    return f"{number:,.0f} {noun}{'s' if noun and abs(round(number)) != 1 else ''}".strip()


def delay(seconds: float) -> str:
    return count(seconds, "second") if seconds < 2 * MINUTE else span(seconds)


def moment(seconds: float) -> str:
    at = datetime.fromtimestamp(seconds, UTC)
    return f"{at.day} {at:%b %Y, %H:%M} UTC"


def headline(item: Item) -> str:
    text = item.title or item.body
    if not text:
        return f"A {item.kind} whose text is no longer kept"
    return text if item.title or len(text) <= 200 else text[:200] + "…"


def permalink(item: Item) -> str:
    """Built from ids alone. No address that a user wrote ever becomes a link."""
    post, comment = (item.post, item.name) if item.kind == "comment" else (item.name, "")
    parts = ["r", item.community, "comments", post[3:], *(["_", comment[3:]] if comment else [])]
    return "https://www.reddit.com/" + "/".join(quote(part, safe="") for part in parts)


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
    each.__name__: each for each in (chance, count, delay, moment, headline, permalink, sentence, span)
}


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(template: str, /, **values: object) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def respond(html: str, status: int = 200) -> web.Response:
    return web.Response(text=html, status=status, content_type="text/html")


def notice(status: int, title: str, text: str) -> web.Response:
    return respond(render("notice", title=title, text=text), status)
