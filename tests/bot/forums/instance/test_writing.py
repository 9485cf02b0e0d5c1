import asyncio
from functools import partial

import pytest
from aiohttp import web

from bot.forums.base import DeferredError, Priority, RefusedError, UnavailableError
from bot.forums.instance.adapter import Instance
from pipeline.clock import HOUR
from tests.support.instance.fixtures import HurriedClock, patiently
from tests.support.instance.state import PASSWORD, Tag
from tests.support.instance.views import LEMMY_1, LEMMY_19, PIEFED


async def item_of(server, forum, thing):
    return (await forum.look_up([server.name(thing)], Priority.ACT))[server.name(thing)].item


def replies(server):
    return [thing for thing in server.state.things.values() if thing.author is server.bot]


def appoint(server, count):
    people = [server.state.add_person(f"moderator_{number}") for number in range(count)]
    server.community.moderators += people
    return [server.moderator, *people]


def recipients(server):
    return [notice.recipient for notice in server.state.notices]


@pytest.mark.parametrize("server", [PIEFED, LEMMY_1], indirect=True)
async def test_the_bots_flair_stands_beside_the_authors(server, forum):
    own = Tag(next(server.state.ids), "vegetables", "Vegetables")
    server.community.tags.append(own)
    post = server.post(tags=[own])
    item = await item_of(server, forum, post)
    for earlier, text in (("", "Rising"), ("", "Rising"), ("Rising", "Très chaud"), ("Très chaud", "")):
        await forum.flairer.set_flair(item, text, "", replaces=earlier)
        assert [tag.text for tag in post.tags] == ["Vegetables", *filter(None, [text])]
    assert len(server.community.tags) == 3


@pytest.mark.parametrize("server", [PIEFED], indirect=True)
async def test_flair_that_the_server_did_not_keep_is_not_called_set(server, forum):
    server.faults["POST post/assign_flair"].append(web.json_response({}))
    with pytest.raises(UnavailableError):
        await forum.flairer.set_flair(await item_of(server, forum, server.post()), "Rising", "")


async def test_a_reply_that_is_stored_and_answered_with_400_is_unknown_and_is_found(server, forum):
    post = server.post()
    server.faults["POST comment"].append("stored then 400")
    with pytest.raises(UnavailableError):
        await forum.replier.reply(server.name(post), "A forecast")
    (reply,) = replies(server)
    for _ in range(120):
        server.clock.advance(1)
        server.comment(post)
    assert await forum.replier.own_reply(await item_of(server, forum, post)) == server.name(reply)


async def test_a_reply_to_a_comment_stands_under_it(server, forum):
    comment = server.comment(server.post())
    await forum.replier.reply(server.name(comment), "A forecast")
    assert [(reply.post, reply.parent) for reply in replies(server)] == [(comment.post, comment)]


async def test_a_write_that_never_left_is_deferred_and_not_unknown(server, forum):
    name = server.name(server.comment(server.post()))
    server.faults["GET comment"].append(web.Response(status=502))
    with pytest.raises(DeferredError):
        await forum.replier.reply(name, "A forecast")
    await forum.look_up([name], Priority.ACT)
    await server.__aexit__()
    await asyncio.sleep(0.01)  # For the client to see its connection close.
    with pytest.raises(DeferredError, match="cannot connect"):
        await forum.reporter.report(name, "Look")


async def test_replies_keep_to_their_own_limit_which_holds_up_nothing_else(server, forum):
    allowed, window_s = server.limits["comment"]
    for _ in range(allowed):
        await forum.replier.reply(server.name(server.post()), "A forecast")
    last = server.name(server.post())
    with pytest.raises(DeferredError) as raised:
        await forum.replier.reply(last, "A forecast")
    assert server.requests.count("POST comment") == allowed
    assert 0 < raised.value.wait_s <= window_s
    await forum.reporter.report(last, "Look")
    server.clock.advance(raised.value.wait_s)
    await forum.replier.reply(last, "A forecast")


async def test_a_limit_that_an_earlier_run_used_up_defers_the_reply(server, forum):
    allowed, window_s = server.limits["comment"]
    for _ in range(allowed):
        await forum.replier.reply(server.name(server.post()), "A forecast")
    async with Instance(server.settings, server.bot.name, PASSWORD, server.clock) as restarted:
        with pytest.raises(DeferredError) as raised:
            await restarted.replier.reply(server.name(server.post()), "A forecast")
        assert (raised.value.wait_s, restarted.wait_s(Priority.ACT)) == (window_s, 0)


async def test_each_human_moderator_gets_one_message_through_limits_and_restarts(server):
    team, community = appoint(server, 6), f"gardening@{server.host}"
    server.community.moderators.append(server.state.add_person("robot", bot=True))

    async def send_after_a_restart():
        async with Instance(server.settings, server.bot.name, PASSWORD, server.clock) as forum:
            await forum.modmail.send_modmail(community, "Rising (12)", "A post is rising.")

    for _ in range(2):
        await patiently(server.clock, send_after_a_restart)
    assert recipients(server) == team
    assert {notice.text for notice in server.state.notices} == {
        f"**!{community}: Rising (12)**\n\nA post is rising."
    }


async def test_after_an_unknown_outcome_only_the_other_moderators_are_written_to(server, forum):
    team, community, since = appoint(server, 2), f"gardening@{server.host}", server.clock.now()
    send = partial(forum.modmail.send_modmail, community, "Rising (12)", "A post is rising.")
    server.faults["POST private_message"] = [None, web.Response(status=504)]
    with pytest.raises(UnavailableError):
        await send()
    assert await forum.modmail.find_modmail(community, "Rising (12)", since) is None
    await patiently(server.clock, send)
    assert recipients(server) == [team[0], team[2]]


async def test_a_moderator_who_blocks_the_bot_does_not_silence_it_for_the_rest(server, forum):
    first, second = appoint(server, 1)
    send = partial(forum.modmail.send_modmail, f"gardening@{server.host}")
    first.blocks.append(server.bot)
    await send("Rising (12)", "A post is rising.")
    assert recipients(server) == [second]
    second.blocks.append(server.bot)
    with pytest.raises(RefusedError):
        await patiently(server.clock, partial(send, "Rising (13)", "A post is rising."))


@pytest.mark.parametrize("server", [LEMMY_19], indirect=True)
async def test_a_long_message_is_cut_to_what_the_server_takes_and_is_still_found(server, forum):
    to, text, since = f"the_moderator@{server.host}", "a\N{SEEDLING}" * 6000, server.clock.now()
    await forum.messenger.send_message(to, "Digest", text)
    (notice,) = server.state.notices
    assert 19_990 < len(notice.text.encode("utf-16-le")) <= 20_000
    assert await forum.messenger.find_message(to, text, since)


async def test_a_mention_names_its_community_and_what_it_answers(server, forum):
    post = server.post()
    mention = server.comment(post, f"@the_bot@{server.host}", author=server.moderator)
    server.state.add_notice(server.moderator, server.bot, comment=mention)
    (message,) = await forum.messenger.unread(0)
    assert (message.community, message.parent) == (f"gardening@{server.host}", server.name(post))
    await forum.messenger.mark_read([message.name])
    assert await forum.messenger.unread(0) == []


async def test_a_moderator_of_two_communities_gets_the_digest_of_each(server, forum):
    server.state.add_community("cooking", [server.moderator, server.bot])
    since = server.clock.now()
    for community in (f"gardening@{server.host}", f"cooking@{server.host}"):
        assert await forum.modmail.find_modmail(community, "Digest", since) is None
        await forum.modmail.send_modmail(community, "Digest", "A quiet week.")
    assert recipients(server) == [server.moderator] * 2


async def test_a_sent_message_is_found_when_the_hosts_clock_is_behind(server):
    community, corrected_now = f"gardening@{server.host}", server.clock.now()
    async with Instance(
        server.settings, server.bot.name, PASSWORD, HurriedClock(corrected_now - HOUR)
    ) as forum:
        await forum.modmail.send_modmail(community, "Digest", "A quiet week.")
        assert await forum.modmail.find_modmail(community, "Digest", corrected_now)
