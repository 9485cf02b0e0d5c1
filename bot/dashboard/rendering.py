"""The Jinja environment, its filters, and HTML responses."""

import html
import re

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt

from bot.forums.naming import community_label, link
from pipeline.charts import chance
from pipeline.clock import MINUTE
from pipeline.formatting import count, rate, span
from pipeline.items import Item

# Tables are left off, since a small one can take seconds to parse.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_NOT_COMMONMARK = re.compile(
    r"""(?<![\w)^]) \^++ (?=[^\s_])     # The carets of a superscript.
      | (?<=\]) [ ] (?=\(https?://)     # A space between a link's text and its address.
      | ^ (?=.*\|) [ |:-]+ \n           # The rule under a table's heading.
    """,
    re.VERBOSE | re.MULTILINE,
)
_BLOCK_OPENINGS = {"list_item_open": "• ", "blockquote_open": "“"}
_MOST_PARSED = 4000  # Characters of Markdown. No page shows as many.
_HEADLINE_LENGTH = 200


def delay(seconds: float) -> str:
    return count(seconds, "second") if seconds < 2 * MINUTE else span(seconds)


def plain(markdown: str) -> str:
    """Return the words of Markdown without its marks, a line for each block. The result is not escaped."""
    # Reddit's dumps escape "&", "<" and ">" once more, which would hide a quotation's mark from the parser.
    source = html.unescape(markdown[:_MOST_PARSED])
    # The flat stream of tokens is used, since a user can nest marks deeply enough to overflow a recursion.
    text = ""
    for token in _MARKDOWN.parse(_NOT_COMMONMARK.sub("", source)):
        if token.type == "inline":
            parts = token.children or ()
            text += "".join("\n" if part.type.endswith("break") else part.content for part in parts) + "\n"
        elif token.type == "blockquote_close":
            text = text.rstrip() + "”\n"
        else:
            text += _BLOCK_OPENINGS.get(token.type, token.content)
    return text.strip()


def headline(item: Item) -> str:
    """Return a post's title, or the start of a comment."""
    if item.title:
        return item.title
    if not item.body:
        return f"A {item.kind} whose text is no longer kept"
    text = plain(item.body) or f"A {item.kind} with no words"
    return text if len(text) <= _HEADLINE_LENGTH else text[:_HEADLINE_LENGTH] + "…"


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
_FILTERS = (chance, community_label, count, delay, headline, link, plain, rate, sentence, span)
_templates.filters |= {function.__name__: function for function in _FILTERS}


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(template: str, /, **values: object) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def html_response(page: str, status: int = 200) -> web.Response:
    return web.Response(text=page, status=status, content_type="text/html")


def error_page(status: int, title: str, text: str) -> web.Response:
    return html_response(render("error", title=title, text=text), status)


def redirect(address: str) -> web.Response:
    return web.Response(status=303, headers={"Location": address})
