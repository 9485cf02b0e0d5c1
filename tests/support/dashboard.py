"""Helpers that use the dashboard over HTTP, as a visitor would."""

import re
from html import unescape

TOKEN = "correct-horse-battery-staple"
PAGES = [
    "/",
    "/?show=busy",
    "/?show=trouble",
    "/load",
    "/actions",
    "/record",
    "/record?of=comment",
    "/what-if",
    "/draft",
    "/settings",
    "/health",
]


async def html(client, path, status=200):
    async with client.get(path) as response:
        assert response.status == status, path
        return await response.text()


def text_of(page):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", page)).split())


async def words(client, path, status=200):
    return text_of(await html(client, path, status))


async def listed(client, path):
    """The names of the items that a page links to."""
    return re.findall(r'href="/item/([^"?]+)', await html(client, path))


async def form_token(client):
    return re.search(r'name="form_token" value="(\w+)"', await html(client, "/settings"))[1]


async def change(client, values, community="sandbox", **options):
    """Post settings as edited, and return the status and the words of the page that follows."""
    fields = [("form_token", await form_token(client))]
    for key, value in values.items():
        fields += [(key, each) for each in (value if isinstance(value, list) else [value])]
        fields.append((f"was:{key}", ""))
    section = next(iter(values)).partition(".")[0]
    async with client.post(f"/settings?r={community}&section={section}", data=fields, **options) as response:
        return response.status, text_of(await response.text())
