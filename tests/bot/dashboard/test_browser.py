"""The pages in Chromium, at a small phone's width."""

import re
import shutil

import pytest
from playwright.async_api import async_playwright

from bot.actions import withheld
from bot.config.community import CommunitySettings
from bot.digest.contents import gather
from pipeline.clock import DAY, MINUTE
from pipeline.engine import Engine
from pipeline.files.history import open_history
from pipeline.generated import START, generate, write_dump
from pipeline.ledger import Ledger, actions
from pipeline.replay import play, replay
from tests.support.actions import NO_ENCODER
from tests.support.daemon import shown_post
from tests.support.dashboard import TOKEN

HOSTILE = "</title><img src=x onerror=alert(1)><script>alert(2)</script>" + "W" * 150
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # Emulating one slows every page.
WIDTH = 340
INSPECT = """[
    document.querySelector("main").innerText,
    document.documentElement.scrollWidth,
    document.querySelectorAll("script, main img, [href^=javascript]").length,
]"""


@pytest.fixture
async def new_tab():
    """`await new_tab()` gives a page with cookies of its own."""
    binary = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert binary, "Install Chromium, and put it on PATH."
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=binary, args=NO_GPU) as browser,
    ):

        async def open_tab():
            context = await browser.new_context(viewport={"width": WIDTH, "height": 700})
            context.set_default_timeout(60_000)
            return await context.new_page()

        yield open_tab


async def press(page, text, expecting=""):
    """Follow a link or press a button, check the page that comes, and return its text."""
    async with page.expect_navigation():
        await page.locator("a:visible, button:visible").filter(has_text=text).first.click()
    shown, width, injected = await page.evaluate(INSPECT)
    assert expecting in shown
    assert (width, injected) == (WIDTH, 0), text
    return shown


async def open_section(page, name):
    await press(page, "Settings")
    await page.locator(f"#{name} summary").click()
    return page.locator(f"#{name}")


def record(ledger, name, status="done", why="", **fields):
    intent = actions.Intent(
        **{"community": "sandbox", "name": name, "purpose": "public", "cause": "x"} | fields
    )
    (action,) = actions.record(ledger, intent, None, 0)
    actions.close(ledger, action, status, why, 0)


async def test_hostile_text_stays_text_on_every_page(new_tab, serve, seasoned):
    ledger = seasoned.ledger
    ledger.run("UPDATE texts SET title = ?1, body = ?1, domain = ?1, url = 'javascript:alert(3)'", [HOSTILE])
    name = ledger.value("SELECT name FROM items ORDER BY id DESC")
    record(ledger, name, "failed", HOSTILE, channel="reply", cause=HOSTILE, text=HOSTILE)
    page, (_, address) = await new_tab(), await serve(seasoned, token=TOKEN)
    await page.goto(address)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request))
    page.on("console", lambda message: complaints.append(message.text))

    await page.get_by_label("Token").fill(TOKEN)
    await press(page, "Sign in", HOSTILE)
    await press(page, HOSTILE, "Score against forecast")
    await press(page, "Now")
    await press(page, "Busy threads", HOSTILE)
    await press(page, "Load", "A usual week")
    await press(page, "Track record", "Hits and misses")
    await press(page, "What if", "Right how often")
    await press(page, "Try a title", "Forecast it")
    await page.get_by_label("Title").fill('">' + HOSTILE)
    await press(page, "Forecast it", HOSTILE)
    await press(page, "Actions", HOSTILE)
    await (
        (await open_section(page, "reply"))
        .get_by_label("Text", exact=False)
        .first.fill("</textarea>" + HOSTILE)
    )
    await press(page, "Save", HOSTILE)
    await press(page, "Health", "Not running")

    assert complaints == []
    assert all(each.url.startswith(address) and TOKEN not in each.url for each in requests)
    assert await page.evaluate("document.cookie") == ""
    backgrounds = set()
    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    with pytest.raises(Exception, match="Content Security Policy"):
        await page.add_script_tag(content="window.ran = true")


async def test_two_teams_sign_in_change_a_setting_that_takes_effect_and_cannot_reach_each_other(
    new_tab, hosted, sandbox
):
    teams = {"sandbox": "Ann", "other": "Bob"}
    async with hosted() as host:
        pages, posts = {}, {}
        for community, person in teams.items():
            page = pages[community] = await new_tab()
            await page.goto(await host.link_for(person))
            await press(page, "Sign in")
            assert await page.inner_text(".picker") == f"r/{community}"
            flair = await open_section(page, "flair")
            await flair.get_by_label("Turned on").check()
            await flair.locator("[name='flair.text']").fill(f"Picked by {person}")
            await press(page, "Save", f"By {person.lower()}")
            posts[community] = shown_post(sandbox, community, title=f"A post for {person}")
            await host.bot.forecast(posts[community], 0.65)
        for own, other in (("sandbox", "other"), ("other", "sandbox")):
            page = pages[own]
            assert teams[other] not in await press(page, "Actions", f"Picked by {teams[own]}")
            for path in (f"/settings?r={other}", f"/actions?r={other}", f"/item/{posts[other]}"):
                assert (await page.goto(host.address + path)).status == 404
            await page.goto(host.address)
            flair = await open_section(page, "flair")
            await flair.get_by_label("Turned on").uncheck()
            await flair.locator("form").first.evaluate(f"form => form.action = '/settings?r={other}'")
            await press(page, "Save", "not one of your communities")
            assert host.settings(other).flair.enabled
        await host.bot.advance(MINUTE)
        await pages["other"].goto(host.address)
        await press(pages["other"], "Sign out", "send the bot a private message")
    assert [sandbox.things[name].flair for name in posts.values()] == ["Picked by Ann", "Picked by Bob"]


async def test_signing_in_twice_works_and_two_dashboards_on_one_host_keep_their_sessions(
    new_tab, serve, ledger, tmp_path
):
    with Ledger(tmp_path / "second") as second:
        _, first_address = await serve(Engine(ledger, NO_ENCODER), token=TOKEN)
        _, second_address = await serve(Engine(second, NO_ENCODER), token=TOKEN[::-1])
        page = await new_tab()
        tabs = [page, await page.context.new_page(), await page.context.new_page()]
        for tab, address in zip(tabs, (first_address, first_address, second_address), strict=True):
            await tab.goto(address)
        for tab, token in zip(tabs, (TOKEN, TOKEN, TOKEN[::-1]), strict=True):
            await tab.bring_to_front()
            await tab.get_by_label("Token").fill(token)
            await press(tab, "Sign in", "Now")
        assert (await page.reload()).status == 200


async def test_drafts_keep_their_titles_and_switching_community_keeps_the_input(new_tab, serve, seasoned):
    ledger = seasoned.ledger
    for _ in play(seasoned, generate(days=2, posts_per_day=3, comments_per_post=0, community="garden")):
        pass
    page, (_, address) = await new_tab(), await serve(seasoned)
    await page.goto(f"{address}draft?r=SANDBOX")
    for title in ("First title", "Second title"):
        await page.get_by_label("Title").fill(title)
        await press(page, "Forecast", title)
    assert await page.locator("b.headline").all_inner_texts() == ["Second title", "First title"]
    await page.go_back()
    assert await page.locator("b.headline").all_inner_texts() == ["First title"]
    assert await page.get_by_label("Title").input_value() == ""
    await page.get_by_label("Title").fill("Third title")
    await page.get_by_label("Link").fill("not a link at all")
    await press(page, "Forecast")
    assert "link" in await page.get_by_role("alert").inner_text()
    assert await page.locator("b.headline").all_inner_texts() == ["First title"]

    await page.locator(".picker summary").click()
    await press(page, "r/garden", "still learning")
    assert await page.get_by_label("Title").input_value() == "Third title"
    await press(page, "Now", "Still learning")
    await press(page, "Trouble", "holds no comments")
    await page.locator(".picker summary").click()
    await press(page, "r/sandbox", "0 points or fewer")
    await page.locator("a.headline").first.click()
    await page.get_by_text("What moved its chance of being buried").wait_for()
    assert ledger.value("SELECT count(*) FROM texts WHERE title LIKE '% title'") == 0


async def test_actions_figures_and_apply_say_what_they_mean(new_tab, serve, seasoned):
    ledger = seasoned.ledger
    (post,), (other,) = ledger.rows("SELECT name FROM items WHERE kind = 'post' ORDER BY id DESC LIMIT 2")
    its_text = "item = (SELECT id FROM items WHERE name = ?)"
    ledger.run(
        f"UPDATE texts SET title = 'Émile 2.12.1', body = ? WHERE {its_text}", ["**Bold** [word](x)", post]
    )
    ledger.run("UPDATE items SET score = 1 WHERE name = ?", [post])
    ledger.run("DELETE FROM readings")
    ledger.run("DELETE FROM forecasts WHERE age_s > 0")
    record(ledger, post, channel="flair", text="Likely popular")
    record(ledger, post, channel="flair", occasion="outcome")
    record(ledger, post, channel="reply", occasion="outcome", text="*I am a bot.*")
    record(ledger, other, "withheld", withheld.STALE, channel="flair", text="Too late")
    record(ledger, other, "withheld", withheld.UNSHOWN, channel="reply")
    record(ledger, other, "failed", "HTTP 403", channel="report", purpose="breakout")
    record(ledger, other, "withheld", withheld.DRY_RUN, channel="modmail", purpose="busy", text="Busy")
    page, (_, address) = await new_tab(), await serve(seasoned)
    await page.goto(address)

    shown = await press(page, "Actions", "Not sent\nToo late")
    for phrase in (
        "Removal of flair",
        "Edit of the earlier reply",
        "lacks permission",
        "at 1 point and",
        "2.12.1",
    ):
        assert phrase in shown
    assert not re.search(r"Stale|Unshown|HTTP|\*", shown)
    assert re.search("(Right|Wrong): it ended", await press(page, "Would have sent", "Busy thread alert"))
    await press(page, "All")
    for search in ("émile", f"https://www.reddit.com/r/sandbox/comments/{post[3:]}/a_title/"):
        await page.get_by_role("searchbox").fill(search)
        await press(page, "Search")
        assert await page.locator(".action").count() == 3
    await press(page, "Émile", "Bold word")

    await press(page, "Track record", "the 7 days up to")
    await press(page, "30 days")
    shown = await press(page, "Comments", "the 30 days up to")
    calls = gather(ledger, "sandbox", 30, CommunitySettings(), 0).evaluations[-1].calls
    assert f"{calls.n:,} forecasts checked" in shown
    assert f"Calls that were right\n{calls.accuracy:.0%}" in shown
    assert "Later forecasts" not in shown
    misses = re.findall(r"expected (\S+) to (\S+)\s+got (\S+) point", await page.inner_text("main"))
    assert misses
    assert not [got for low, high, got in misses if int(low) <= int(got) <= int(high)]

    await press(page, "What if")
    await press(page, "Breakout ahead")
    await page.get_by_label("Right how often").fill("0")
    await page.get_by_label("How many a day").fill("20")
    shown = await press(page, "Ask the bot", "Would have been right")
    assert not re.search(r"\b0\.0 a day|Typical warning", shown)
    await press(page, "Apply", "From “50%” to “0%”")
    await press(page, "What if")
    await press(page, "Breakout ahead", "no promise of being right, and no more than 20 a day")
    await open_section(page, "breakout")
    await press(page, "Use the default", "From “0%” to “50%”")


async def test_a_replay_shows_at_once_and_a_community_that_ended_earlier_keeps_its_text(
    new_tab, serve, ledger, tmp_path
):
    page, (_, address) = await new_tab(), await serve(Engine(ledger, NO_ENCODER))
    await page.goto(f"{address}draft?title=Hello")
    assert "still learning" in await page.inner_text("main")
    early = generate(community="early", days=10, posts_per_day=100, comments_per_post=0)
    late = generate(community="late", days=1, posts_per_day=5, comments_per_post=0, start=START + 90 * DAY)
    write_dump([*early, *late], tmp_path / "dump.jsonl")
    with open_history([tmp_path / "dump.jsonl"]) as history:
        replay(history, ledger.data_dir, NO_ENCODER)
    await page.reload()
    assert await page.locator("b.headline").all_inner_texts() == ["Hello"]
    await press(page, "Now", "points expected")
    assert await page.inner_text(".picker summary") == "r/early"
