import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.forums.base import ForumError, Priority, UnavailableError
from bot.forums.instance.adapter import Instance
from bot.forums.instance.paging import page_covering
from pipeline.clock import HOUR, MINUTE
from tests.support.instance.views import LEMMY_1, LEMMY_19, PIEFED


def add_history(server, count, kind="post"):
    """Add items a minute apart, and return them newest first."""
    post, now = server.post(created=0) if kind == "comment" else None, server.clock.now()
    times = [now - MINUTE * age for age in range(count, 0, -1)]
    return [server.comment(post, created=time) if post else server.post(created=time) for time in times][::-1]


async def newest(forum, kind="post", limit=50, after=None):
    return await forum.newest(
        f"gardening@{forum.name}", kind, limit=limit, after=after, priority=Priority.POLL
    )


async def list_all(forum, kind="post", between_pages=lambda page: None):
    found, page = {}, await newest(forum, kind, limit=10)
    while True:
        found |= {seen.item.name: seen for seen in page.snapshots}
        if page.after is None:
            return found
        between_pages(page)
        page = await newest(forum, kind, after=page.after)


@pytest.mark.parametrize("kind", ["post", "comment"])
async def test_paging_skips_nothing_while_items_above_are_purged(server, forum, kind):
    things = add_history(server, 160, kind)

    def purge_three(_):
        for _ in range(3):
            del server.state.things[things.pop(0).id]

    assert (await list_all(forum, kind, purge_three)).keys() >= set(map(server.name, things))


@settings(derandomize=True, max_examples=200)
@given(st.integers(1, 5000), st.integers(1, 50))
def test_a_numbered_page_overlaps_the_last_and_goes_beyond_it(offset, limit):
    number, size = page_covering(offset, limit)
    assert (number - 1) * size <= max(0, offset - 5)
    assert number * size > offset
    assert size <= 50


@pytest.mark.parametrize("server", [LEMMY_19, LEMMY_1], indirect=True)
async def test_a_cursor_whose_post_was_purged_starts_the_listing_again(server, forum):
    things = add_history(server, 20)
    page = await newest(forum, limit=10)
    del server.state.things[things[9].id]
    assert len((await newest(forum, after=page.after)).snapshots) == 19


@pytest.mark.parametrize("server", [LEMMY_19], indirect=True)
async def test_a_listing_ends_at_the_last_page_that_the_server_allows(server, forum):
    page = await newest(forum, "comment", after="lemmy-v3:5010")
    assert (page.snapshots, page.after) == ([], None)


async def test_items_that_the_accounts_settings_would_hide_are_listed_and_marked(server):
    server.bot.show_bots = False
    robot = server.state.add_person("robot", bot=True)
    nsfw = server.post(nsfw=True)
    marks = {
        nsfw: "nsfw",
        server.comment(nsfw): "nsfw",
        server.post(author=robot): "bot",
        server.post(pinned=True): "pinned",
        server.post(author=server.moderator): "moderator",
        server.post(): "",
    }
    async with Instance(server.settings, server.bot.name, server.bot.password, server.clock) as forum:
        await forum.sign_in()
        found = await list_all(forum) | await list_all(forum, "comment")
    assert {name: seen.item.mark for name, seen in found.items()} == {
        server.name(thing): mark for thing, mark in marks.items()
    }
    assert server.bot.bot


async def test_reading_many_again_takes_few_requests(server, forum):
    server.post(pinned=True, created=0)
    things = add_history(server, 300)
    items = [seen.item for seen in (await list_all(forum)).values()]
    things[150].upvotes = 9
    older = [item for item in items if things[250].created < item.created <= things[150].created]
    server.requests.clear()
    found = await forum.reread(older, Priority.SETTLE)
    assert (len(found), found[server.name(things[150])].score) == (100, 9)
    assert len(server.requests) <= 8

    server.requests.clear()
    oldest = [item for item in items if 0 < item.created <= things[260].created]
    assert len(await forum.reread(oldest, Priority.SETTLE)) == 40
    assert len(server.requests) <= 4  # It starts from where the last walk had been.


async def test_what_a_listing_leaves_out_is_confirmed_by_id(server, forum):
    things = add_history(server, 8)
    items = [seen.item for seen in (await list_all(forum)).values()]
    hidden, removed, purged = things[:3]
    hidden.author = server.state.add_person("blocked")
    server.bot.blocks.append(hidden.author)
    removed.removed = True
    del server.state.things[purged.id]
    found = await forum.reread(items, Priority.IDLE)
    assert not found[server.name(hidden)].gone
    assert found[server.name(removed)].gone
    assert server.name(purged) not in found
    assert server.requests.count("GET post") == 3


@pytest.mark.parametrize(
    "answer",
    [
        lambda: web.Response(status=404),
        lambda: web.Response(text="<html>Down for maintenance</html>"),
        lambda: web.json_response({"error": "unknown"}, status=400),
        lambda: web.json_response({"post_view": {"post": 3}}),
    ],
)
async def test_a_failed_read_is_never_taken_for_a_deletion(server, forum, answer):
    server.faults["GET post"].append(answer())
    with pytest.raises(UnavailableError):
        await forum.look_up([server.name(server.post())], Priority.IDLE)


async def test_an_item_that_is_refused_or_keeps_failing_does_not_hold_up_the_rest(server, forum):
    add_history(server, 3)
    items = [seen.item for seen in (await list_all(forum)).values()]
    server.faults["GET post"] = [web.Response(status=403)]
    assert list(await forum.reread(items, Priority.SETTLE)) == [item.name for item in items[1:]]
    server.faults["GET post"] = [web.Response(status=500) for _ in range(3)]
    for _ in range(2):
        with pytest.raises(UnavailableError):
            await forum.reread(items, Priority.SETTLE)
    assert list(await forum.reread(items, Priority.SETTLE)) == [item.name for item in items[1:]]


@pytest.mark.parametrize("status", [403, 500])
async def test_a_server_that_fails_every_request_never_makes_items_look_gone(server, forum, status):
    add_history(server, 8)
    items = [seen.item for seen in (await list_all(forum)).values()]
    for route in ("GET post", "GET post/list"):
        server.faults[route] = [web.Response(status=status) for _ in range(100)]
    for _ in range(5):
        with pytest.raises(ForumError):
            await forum.reread(items, Priority.SETTLE)


async def test_text_that_is_still_served_for_what_is_gone_is_not_passed_on(server, forum):
    leaver = server.state.add_person("leaver", deleted=True)
    post = server.post("Secret", text="Secret", author=leaver)
    things = [
        post,
        server.post("Secret", text="Secret", deleted=True),
        server.comment(post, "Secret", removed=True),
    ]
    found = await forum.look_up([server.name(thing) for thing in things], Priority.IDLE)
    assert [(seen.gone, seen.author_deleted) for seen in found.values()] == [
        (True, True),
        (True, False),
        (True, False),
    ]
    assert "Secret" not in repr(found)
    assert "leaver" not in repr(found)


async def test_a_remote_namesake_of_a_moderator_is_someone_else(server, forum):
    namesake = server.state.add_person(server.moderator.name, home="elsewhere.example")
    server.post(author=namesake)
    server.state.add_notice(namesake, server.bot, text="pause")
    (seen,) = (await newest(forum)).snapshots
    (message,) = await forum.messenger.unread(0)
    assert seen.item.author == message.author == "the_moderator@elsewhere.example"
    assert message.author not in await forum.moderator_names(seen.item.community)


async def test_a_late_item_from_a_remote_community_keeps_its_time_and_its_home(server, forum):
    remote = server.state.add_community("Cooking", [], home="elsewhere.example")
    address, created = "https://elsewhere.example/post/77", server.clock.now() - 5 * HOUR
    post = server.state.add_thing(remote, server.member, title="Late", created=created, address=address)
    page = await forum.newest(
        "cooking@elsewhere.example", "post", limit=5, after=None, priority=Priority.POLL
    )
    (seen,) = page.snapshots
    assert (seen.item.community, seen.item.created) == ("cooking@elsewhere.example", created)
    assert await forum.resolve_link(f"Look at [this]({address}).") == server.name(post)
    assert await forum.resolve_link("https://elsewhere.example/post/78") is None


async def test_one_odd_item_does_not_block_its_page(server, forum):
    server.post(title=None)
    sound = server.post()
    assert [seen.item.name for seen in (await newest(forum)).snapshots] == [server.name(sound)]


async def test_the_front_page_is_asked_for_once_for_all_communities(server, forum):
    post = server.post(upvotes=200)
    assert await forum.front_page(f"gardening@{server.host}") == {server.name(post)}
    assert await forum.front_page(f"cooking@{server.host}") == set()
    assert server.requests == ["GET post/list"]


@pytest.mark.parametrize("server", [PIEFED], indirect=True)
async def test_a_visitor_reads_and_has_no_abilities(server):
    server.post()
    async with Instance(server.settings, "", "", server.clock) as forum:
        assert await forum.sign_in() == ""
        assert len((await newest(forum)).snapshots) == 1
    assert {forum.flairer, forum.replier, forum.reporter, forum.modmail, forum.wiki, forum.messenger} == {
        None
    }
    assert all(request.startswith("GET") for request in server.requests)
