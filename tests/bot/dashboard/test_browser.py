import shutil

import pytest
from playwright.async_api import async_playwright

from pipeline.ledger import actions

TOKEN = "correct-horse-battery-staple"
HOSTILE = "</title><img src=x onerror=alert(1)><script>alert(2)</script>" + "W" * 150


@pytest.fixture
async def page():
    binary = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert binary, "Install Chromium, and put it on PATH."
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=binary) as browser,
    ):
        page = await browser.new_page(viewport={"width": 340, "height": 700})
        page.set_default_timeout(120_000)
        yield page


async def test_a_moderator_signs_in_on_a_phone_and_goes_round_pages_full_of_hostile_text(
    page, serve, seasoned
):
    ledger = seasoned.ledger
    ledger.run("UPDATE texts SET title = ?1, body = ?1, domain = ?1, url = 'javascript:alert(3)'", [HOSTILE])
    name = ledger.value("SELECT name FROM items ORDER BY id DESC")
    intent = actions.Intent(
        community="sandbox", name=name, channel="reply", purpose="public", cause=HOSTILE, text=HOSTILE
    )
    actions.record(ledger, intent, HOSTILE, 0)
    _, address = await serve(seasoned, token=TOKEN)
    await page.goto(address)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request))
    page.on("console", lambda message: complaints.append(message.text))

    async def press(text, expecting):
        async with page.expect_navigation():
            await page.locator("a, button").filter(has_text=text).first.click()
        assert expecting in await page.inner_text("main")
        assert await page.evaluate("document.documentElement.scrollWidth") == 340, text
        assert await page.locator("script, main img, [href^=javascript]").count() == 0

    await page.get_by_label("Token").fill(TOKEN)
    await press("Sign in", HOSTILE)
    await press(HOSTILE, "Score against forecast")
    await press("Track record", "Retrained")
    await press("What if", "Alerts a day")
    await press("40%", "reaches 40%")
    await press("Try a title", "Forecast it")
    await page.get_by_label("Title").fill('">' + HOSTILE)
    await press("Forecast it", "Expected score")
    await press("Actions", HOSTILE)
    await press("Health", "Not running")

    assert complaints == []
    assert all(each.url.startswith(address) and TOKEN not in each.url for each in requests)
    assert not any(each.headers.get("referer") for each in requests)
    assert await page.evaluate("document.cookie") == ""
    backgrounds = set()
    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    with pytest.raises(Exception, match="Content Security Policy"):
        await page.add_script_tag(content="window.ran = true")
