import pytest
from asyncpraw.exceptions import RedditAPIException
from asyncprawcore import Conflict, Forbidden, NotFound


@pytest.fixture
async def post(sandbox, praw):
    return await praw.submission(sandbox.people.post("sandbox")[3:])


@pytest.fixture
async def subreddit(praw):
    return await praw.subreddit("sandbox")


async def test_flair_replaces_whatever_a_person_set(sandbox, post):
    sandbox.people.set_flair(post.fullname, "Question")
    await post.mod.flair(text="Rising")
    await post.load()
    assert post.link_flair_text == "Rising"
    assert [(flair.name, flair.text) for flair in sandbox.flairs] == [(post.fullname, "Rising")]


async def test_flair_over_64_characters_is_dropped_without_an_error(post):
    await post.mod.flair(text="x" * 65)
    await post.load()
    assert post.link_flair_text is None


async def test_a_template_works_until_it_is_deleted(sandbox, subreddit, post):
    template = sandbox.people.add_template("sandbox", "Hot")
    assert [found["id"] async for found in subreddit.flair.link_templates] == [template]
    await post.flair.select(template)
    await post.load()
    assert (post.link_flair_text, post.link_flair_template_id) == ("Hot", template)
    sandbox.faults.delete_template("sandbox", template)
    with pytest.raises(Forbidden):
        await post.flair.select(template)


async def test_a_withdrawn_permission_is_refused_and_no_longer_listed(sandbox, subreddit, post):
    sandbox.faults.withdraw_permission("sandbox", "flair")
    with pytest.raises(Forbidden):
        await post.mod.flair(text="Rising")
    (bot,) = await subreddit.moderator(sandbox.username)
    assert {"flair", "posts", "all"} & set(bot.mod_permissions) == {"posts"}


async def test_a_reply_can_be_found_and_edited_until_it_is_deleted(sandbox, praw, post):
    me = await praw.user.me()
    reply = await post.reply("Likely to take off")
    await reply.edit("It took off")
    assert [(c.parent_id, c.body) async for c in me.comments.new()] == [(post.fullname, "It took off")]
    sandbox.people.delete(reply.fullname)
    assert [comment async for comment in me.comments.new()] == []


async def test_a_new_sticky_displaces_the_old_one(sandbox, post):
    old = sandbox.people.sticky(post.fullname)
    reply = await post.reply("Forecast")
    await reply.mod.distinguish(sticky=True)
    assert (sandbox.replies[0].distinguished, sandbox.replies[0].stickied) == (True, True)
    assert not sandbox.things[old].stickied


async def test_another_persons_comment_cannot_be_edited(sandbox, praw, post):
    comment = await praw.comment(sandbox.people.comment(post.fullname)[3:])
    with pytest.raises(Forbidden):
        await comment.edit("Mine now")


async def test_a_locked_thread_stops_all_but_moderators(sandbox, post):
    sandbox.people.lock(post.fullname)
    await post.reply("Allowed")
    sandbox.faults.withdraw_permission("sandbox", "posts")
    with pytest.raises(RedditAPIException, match="THREAD_LOCKED"):
        await post.reply("Refused")
    assert [reply.text for reply in sandbox.replies] == ["Allowed"]


@pytest.mark.parametrize(
    ("code", "text", "prepare"),
    [
        ("DELETED_COMMENT", "Hello", lambda people, comment: people.delete(comment.fullname)),
        ("TOO_OLD", "Hello", lambda people, comment: people.archive(comment.link_id)),
        ("SOMETHING_IS_BROKEN", "Hello", lambda people, comment: people.block_bot(comment.author.name)),
        ("NO_TEXT", " ", lambda *_: None),
        ("TOO_LONG", "x" * 10_001, lambda *_: None),
    ],
    ids=lambda value: str(value)[:9],
)
async def test_a_reply_is_refused_inside_a_200(sandbox, praw, post, code, text, prepare):
    comment = await praw.comment(sandbox.people.comment(post.fullname)[3:])
    prepare(sandbox.people, comment)
    with pytest.raises(RedditAPIException, match=code):
        await comment.reply(text)
    assert (sandbox.requests[-1].status, sandbox.replies) == (200, [])


async def test_the_bots_report_shows_on_the_item_once(sandbox, post):
    await post.report("Likely trouble")
    await post.report("Again")
    with pytest.raises(RedditAPIException, match="TOO_LONG"):
        await post.report("x" * 101)
    await post.load()
    assert post.mod_reports == [["Likely trouble", sandbox.username]]
    assert [report.reason for report in sandbox.reports] == ["Likely trouble", "Again"]


async def test_reporting_a_deleted_item_succeeds_and_files_nothing(sandbox, post):
    sandbox.people.delete(post.fullname)
    await post.report("Likely trouble")
    assert sandbox.reports == []


async def test_a_moderators_discussion_is_listed_only_under_its_own_state(praw, subreddit):
    for subject in ("First", "Second"):
        data = {"srName": "sandbox", "subject": subject, "body": f"{subject} body"}
        await praw.post("/api/mod/conversations/", data=data)
    assert [found.subject async for found in subreddit.modmail.conversations(state="mod")] == [
        "Second",
        "First",
    ]
    assert [found async for found in subreddit.modmail.conversations(state="all")] == []


async def test_modmail_can_be_addressed_to_a_member(sandbox, subreddit):
    await subreddit.modmail.create(subject="Hello", body="Text", recipient="user_001")
    assert [(mail.to, mail.subject, mail.text) for mail in sandbox.modmail] == [("user_001", "Hello", "Text")]


async def test_a_wiki_page_is_created_read_and_guarded_against_stale_edits(subreddit):
    with pytest.raises(NotFound):
        await subreddit.wiki.get_page("updraft/digest")
    await subreddit.wiki.create(name="updraft/digest", content="One")
    page = await subreddit.wiki.get_page("updraft/digest")
    await page.edit(content="Two", previous=page.revision_id)
    with pytest.raises(Conflict):
        await page.edit(content="Three", previous=page.revision_id)
    assert (await subreddit.wiki.get_page("updraft/digest")).content_md == "Two"


async def test_a_wiki_page_is_open_until_restricted_and_then_stays_so(sandbox, subreddit):
    page = await subreddit.wiki.create(name="digest", content="One")
    assert (await page.mod.settings())["permlevel"] == 0
    await page.mod.update(listed=False, permlevel=2)
    await page.edit(content="Two")
    assert await page.mod.settings() == {"permlevel": 2, "listed": False, "editors": []}
    sandbox.faults.withdraw_permission("sandbox", "wiki")
    with pytest.raises(Forbidden):
        await subreddit.wiki.get_page("digest")


async def test_messages_and_mentions_stay_unread_until_marked(sandbox, praw, post):
    message, mention = sandbox.people.message("pause"), sandbox.people.mention(post.fullname)
    unread = [entry async for entry in praw.inbox.unread()]
    assert [entry.fullname for entry in unread] == [mention, message]
    await praw.inbox.mark_read(unread[:1])
    assert [entry.fullname async for entry in praw.inbox.unread()] == [message]
    assert [entry.submission.id async for entry in praw.inbox.mentions()] == [post.id]


async def test_the_bot_can_send_a_private_message(sandbox, praw):
    await (await praw.redditor(sandbox.moderator)).message(subject="Hello", message="Resumed")
    sent = [(entry.dest.name, entry.body) async for entry in praw.inbox.sent()]
    assert sent == [(sandbox.moderator, "Resumed")]
