"""What every forum adapter must do.

It runs against Reddit's sandbox and the stand-ins for PieFed and Lemmy. If TEST_INSTANCE_URL is set, it
runs against that server too: see docs/instances.md. So no test may assume that the community is empty.
"""

from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace
from uuid import uuid4

import pytest

from bot.config.reddit import RedditSettings
from bot.config.secrets import Secrets
from bot.forums import naming
from bot.forums.base import Priority, RefusedError, SignedOutError
from bot.forums.reddit.client import Reddit
from bot.forums.reddit.sandbox import Sandbox
from bot.forums.reddit.sandbox.people import MEMBER
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.generated import START
from tests.support.instance.fixtures import REAL, REAL_URL, HurriedClock, open_instance, patiently
from tests.support.instance.views import SERVERS


class RedditPeople:
    """The sandbox's people, behind the interface of an instance's."""

    def __init__(self, sandbox):
        self._people, self._clock = sandbox.people, sandbox.clock

    async def post(self, title, text=""):
        self._clock.advance(1)
        return self._people.post("gardening", title, text=text)

    async def comment(self, post, text, *, parent=None):
        self._clock.advance(1)
        return self._people.comment(parent or post, text)

    async def delete(self, name):
        self._people.delete(name)

    async def remove(self, name):
        self._people.remove(name)

    async def lock(self, post):
        self._people.lock(post)

    async def message(self, to, text):
        self._people.message(text)


@asynccontextmanager
async def open_reddit():
    async with Sandbox([], HurriedClock(START), communities=["gardening"]) as sandbox:

        def with_password(password):
            secrets = Secrets(
                client_id=sandbox.client_id,
                client_secret=sandbox.client_secret,
                username=sandbox.username,
                password=password,
            )
            return Reddit(RedditSettings(sandbox_url=sandbox.url), secrets, sandbox.clock)

        async with with_password(sandbox.password) as forum:
            yield SimpleNamespace(
                forum=forum,
                people=RedditPeople(sandbox),
                with_password=with_password,
                clock=sandbox.clock,
                community="gardening",
                bot=sandbox.username,
                moderator=sandbox.moderator,
                member=MEMBER,
                unknown_post="t3_zzzzzz",
                unknown_community="no_such_community",
            )


@pytest.fixture(params=["reddit", *SERVERS, *([REAL] if REAL_URL else [])])
async def site(request, tmp_path_factory):
    token_file = tmp_path_factory.getbasetemp() / "instance-token" if request.param == REAL else None
    opening = open_reddit() if request.param == "reddit" else open_instance(request.param, token_file)
    async with opening as site:
        await site.forum.sign_in()
        yield site


def unique(text):
    return f"{text} {uuid4().hex[:8]}"


async def newest(site, kind, limit=10, after=None):
    return await site.forum.newest(site.community, kind, limit=limit, after=after, priority=Priority.POLL)


async def look(site, name):
    return (await site.forum.look_up([name], Priority.ACT)).get(name)


async def test_a_new_post_leads_its_listing(site):
    title, before = unique("Beans & <peas>"), site.clock.now()
    name = await site.people.post(title, "They came up **today**. Grüße!")
    seen = (await newest(site, "post")).snapshots[0]
    item = seen.item
    assert (item.name, item.forum, item.community, item.kind) == (
        name,
        site.forum.name,
        site.community,
        "post",
    )
    assert (item.title, item.body, item.author) == (title, "They came up **today**. Grüße!", site.member)
    assert before - MINUTE < item.created < site.clock.now() + MINUTE
    assert (seen.score, seen.comments, seen.gone, seen.edited, item.mark) == (1, 0, False, False, "")
    assert await look(site, name) == seen
    assert abs(site.forum.clock_offset_s) < MINUTE


async def test_comments_name_their_post_and_their_parent(site):
    post = await site.people.post(unique("A question"))
    answer = await site.people.comment(post, "An answer")
    thanks = await site.people.comment(post, "Thank you", parent=answer)
    listed = [seen.item for seen in (await newest(site, "comment")).snapshots[:2]]
    assert [(item.name, item.kind, item.post, item.parent, item.body) for item in listed] == [
        (thanks, "comment", post, answer, "Thank you"),
        (answer, "comment", post, post, "An answer"),
    ]
    assert (await look(site, post)).comments == 2


async def test_small_pages_reach_every_post_and_reading_again_finds_them_all(site):
    names = {await site.people.post(unique("One of five")) for _ in range(5)}
    items, after = {}, None
    for _ in range(5):
        page = await newest(site, "post", limit=2, after=after)
        items |= {seen.item.name: seen.item for seen in page.snapshots if seen.item.name in names}
        after = page.after
        if after is None:
            break
    assert items.keys() == names
    found = await site.forum.reread(list(items.values()), Priority.SETTLE)
    assert {name: seen.item for name, seen in found.items()} == items


@pytest.mark.parametrize("how", ["delete", "remove"])
async def test_what_is_deleted_or_removed_is_gone(site, how):
    post = await site.people.post(unique("Soon gone"), "Private words")
    comment = await site.people.comment(post, "More private words")
    items = [(await look(site, name)).item for name in (comment, post)]
    for item in items:
        await getattr(site.people, how)(item.name)
    found = await site.forum.reread(items, Priority.IDLE)
    assert [seen.gone for seen in found.values()] == [True, True]


async def test_an_unknown_item_is_left_out_and_an_unknown_community_is_refused(site):
    assert await look(site, site.unknown_post) is None
    with pytest.raises(RefusedError):
        await site.forum.newest(site.unknown_community, "post", limit=1, after=None, priority=Priority.POLL)


async def test_people_are_named_alike_everywhere(site):
    assert await site.forum.sign_in() == site.bot
    moderators = await site.forum.moderator_names(site.community)
    assert {site.bot, site.moderator} <= moderators
    assert site.member not in moderators
    assert site.moderator in await site.forum.full_moderators(site.community)


async def test_a_wrong_password_signs_out_without_showing_it(site):
    async with site.with_password("not-the-password") as forum:
        with pytest.raises(SignedOutError) as raised:
            await forum.sign_in()
    assert "not-the-password" not in str(raised.value)
    assert raised.value.wait_s >= MINUTE


async def test_a_link_leads_back_to_its_item(site):
    post = await site.people.post(unique("Linked"))
    for name in (post, await site.people.comment(post, "Linked too")):
        link = naming.link((await look(site, name)).item)
        assert await site.forum.resolve_link(f"What about {link} ?") == name
    assert await site.forum.resolve_link("No link here") is None


async def test_votes_and_youth_make_a_post_hotter(site):
    rank, now = site.forum.hot_rank, site.clock.now()
    assert rank(50, now - HOUR, now) > rank(5, now - HOUR, now) > rank(5, now - DAY, now)


async def test_a_reply_can_be_found_distinguished_and_edited(site):
    replier, post = site.forum.replier, await site.people.post(unique("Worth a reply"))
    item = (await look(site, post)).item
    assert await replier.own_reply(item) is None
    reply = await patiently(site.clock, partial(replier.reply, post, "A forecast"))
    await replier.distinguish(reply, sticky=False)
    await replier.edit(reply, "A forecast, and its outcome")
    assert await replier.own_reply(item) == reply
    await site.people.lock(post)
    thread = await replier.thread(post)
    assert thread.post.locked
    assert [(seen.item.name, seen.item.author, seen.item.body) for seen in thread.comments] == [
        (reply, site.bot, "A forecast, and its outcome")
    ]


async def test_flair_is_set_changed_and_removed(site):
    if site.forum.flairer is None:
        assert site.people.server.startswith("lemmy-0.19")
        return
    post = (await look(site, await site.people.post(unique("Worth flair")))).item
    for earlier, text in (("", "Rising"), ("Rising", "Taking off"), ("Taking off", "")):
        await site.forum.flairer.set_flair(post, text, "", replaces=earlier)
        assert (await look(site, post.name)).item.flair == text


async def test_posts_and_comments_can_be_reported(site):
    post = await site.people.post(unique("Worth a look"))
    for name in (post, await site.people.comment(post, "Also worth a look")):
        await site.forum.reporter.report(name, "Likely trouble")
        seen = await look(site, name)
        assert seen.reports in {1, None}  # None where the forum does not say.


async def test_a_message_to_the_moderators_can_be_found_again(site):
    modmail, subject, since = site.forum.modmail, unique("Rising"), site.clock.now()
    assert await modmail.find_modmail(site.community, subject, since) is None
    await patiently(site.clock, partial(modmail.send_modmail, site.community, subject, "A post is rising."))
    assert await modmail.find_modmail(site.community, subject, since)


async def test_a_message_stays_unread_until_marked_and_its_answer_can_be_found(site):
    messenger, text, since = site.forum.messenger, unique("status"), site.clock.now() - MINUTE
    await site.people.message(site.bot.partition("@")[0], text)
    message = (await messenger.unread(since))[-1]
    assert (message.author, message.text, message.community) == (site.moderator, text, "")
    assert message in await messenger.unread(since)
    await messenger.mark_read([message.name])
    assert message not in await messenger.unread(since)

    answer = unique("All is well")
    assert await messenger.find_message(message.author, answer, since) is None
    await patiently(site.clock, partial(messenger.send_message, message.author, "Status", answer))
    assert await messenger.find_message(message.author, answer, since)
    assert await messenger.find_message(site.member, answer, since) is None
