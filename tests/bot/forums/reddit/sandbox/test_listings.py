import pytest
from asyncprawcore import Forbidden, NotFound, Redirect

from pipeline.clock import DAY, HOUR
from pipeline.files.reddit import item_from
from pipeline.generated import START, generate
from pipeline.items import Item, Reading, Record


def posts(count, community="sandbox"):
    """One a second, the last of them a second ago."""
    return [
        Record(Item(f"t3_{community}{n}", "reddit", community, "post", START - count + n), 1)
        for n in range(count)
    ]


async def fetch(praw, path, **params):
    listing = await praw.request(method="GET", path=path, params=params)
    return [child["data"] for child in listing["data"]["children"]]


async def names(praw, path, **params):
    return [fields["name"] for fields in await fetch(praw, path, **params)]


async def look_up(praw, name):
    (fields,) = await fetch(praw, "/api/info/", id=name)
    return fields


async def test_an_item_appears_when_its_time_comes(sandbox, praw, clock):
    sandbox.add([Record(Item("t3_a", "reddit", "sandbox", "post", START + 60), 1)])
    assert await names(praw, "/r/sandbox/new") == await names(praw, "/api/info", id="t3_a") == []
    clock.advance(60)
    assert await names(praw, "/r/sandbox/new") == await names(praw, "/api/info", id="t3_a") == ["t3_a"]


async def test_comments_read_back_as_the_items_that_were_served(sandbox, praw, clock):
    records = generate(days=1, posts_per_day=10)
    sandbox.add(records)
    clock.advance(2 * DAY)
    served = [(item_from(row), row["score"]) for row in await fetch(praw, "/r/sandbox/comments/", limit=100)]
    assert served[::-1] == [(r.item, r.score) for r in records if r.item.kind == "comment"]


async def test_a_page_holds_100_and_a_listing_reaches_back_1000(sandbox, praw):
    records = posts(1200)
    sandbox.add(records)
    assert len(await names(praw, "/r/sandbox/new", limit=500)) == 100
    subreddit = await praw.subreddit("Sandbox")
    seen = [post.fullname async for post in subreddit.new(limit=None)]
    assert seen == [record.item.name for record in records[:199:-1]]


async def test_before_gives_the_items_just_newer_than_its_anchor(sandbox, praw):
    sandbox.add(posts(10))
    assert await names(praw, "/r/sandbox/new", before="t3_sandbox3", limit=2) == [
        "t3_sandbox5",
        "t3_sandbox4",
    ]


@pytest.mark.parametrize("direction", ["before", "after"])
async def test_a_deleted_anchor_gives_an_empty_page(sandbox, praw, direction):
    sandbox.add(posts(10))
    sandbox.people.delete("t3_sandbox5")
    assert await names(praw, "/r/sandbox/new", **{direction: "t3_sandbox5"}) == []


async def test_a_merged_listing_interleaves_and_silently_drops_what_it_cannot_show(sandbox, praw):
    sandbox.add(posts(2) + posts(2, "other") + posts(2, "gone"))
    sandbox.faults.set_access("gone", "banned")
    found = await names(praw, "/r/sandbox+other+gone+unknown/new")
    assert found == ["t3_sandbox1", "t3_other1", "t3_sandbox0", "t3_other0"]


@pytest.mark.parametrize(("access", "error"), [("private", Forbidden), ("banned", NotFound)])
async def test_a_closed_subreddit_is_refused_and_its_items_go_missing(sandbox, praw, access, error):
    closed, still_open = sandbox.people.post("sandbox"), sandbox.people.post("other")
    sandbox.faults.set_access("sandbox", access)
    with pytest.raises(error):
        await names(praw, "/r/sandbox/new")
    assert await names(praw, "/api/info", id=f"{closed},{still_open}") == [still_open]


async def test_an_unknown_subreddit_redirects_to_search(praw):
    with pytest.raises(Redirect, match="/subreddits/search"):
        await names(praw, "/r/unknown/new")


async def test_a_post_approved_late_appears_at_its_original_place(sandbox, praw, clock):
    late = sandbox.people.post("sandbox", filtered=True)
    clock.advance(60)
    newer = sandbox.people.post("sandbox")
    assert await names(praw, "/r/sandbox/new") == [newer]
    sandbox.people.approve(late)
    assert await names(praw, "/r/sandbox/new") == [newer, late]


async def test_info_answers_100_names_and_nothing_for_101(sandbox, praw):
    sandbox.add(posts(101))
    asked = list(sandbox.things)
    assert await names(praw, "/api/info", id=",".join(asked[:100])) == asked[:100]
    assert await names(praw, "/api/info", id=",".join(asked)) == []


async def test_a_score_grows_to_its_final_value_in_a_day(sandbox, praw, clock):
    post = sandbox.people.post("sandbox", score=500)
    scores = []
    for step_s in (0, HOUR, 5 * HOUR, 18 * HOUR, DAY):
        clock.advance(step_s)
        scores.append((await look_up(praw, post))["score"])
    assert 1 == scores[0] < scores[1] < scores[2] < scores[3] == scores[4] == 500


async def test_real_readings_are_served_and_none_before_its_time(sandbox, praw, clock):
    readings = (Reading("t3_a", HOUR, 7, 2), Reading("t3_a", 3 * HOUR, 90, 9))
    sandbox.add([Record(Item("t3_a", "reddit", "sandbox", "post", START), 300, 40, readings)])
    seen = []
    for step_s in (HOUR - 1, 1, HOUR, HOUR, 21 * HOUR):
        clock.advance(step_s)
        fields = await look_up(praw, "t3_a")
        seen.append((fields["score"], fields["num_comments"]))
    assert seen == [(1, 0), (7, 2), (7, 2), (90, 9), (300, 40)]


async def test_an_unknown_final_score_is_never_served_as_a_score(sandbox, praw, clock):
    comment = Item("t1_b", "reddit", "sandbox", "comment", START, post="t3_a", parent="t3_a")
    sandbox.add([Record(Item("t3_a", "reddit", "sandbox", "post", START), None), Record(comment, None)])
    assert await names(praw, "/r/sandbox/new") == ["t3_a"]
    clock.advance(DAY)
    assert await names(praw, "/r/sandbox/new") == await names(praw, "/api/info", id="t3_a") == []
    assert (await look_up(praw, "t1_b"))["score_hidden"]


async def test_only_a_moderator_sees_a_hidden_score_or_removed_text(sandbox, praw, clock):
    comment = sandbox.people.comment(sandbox.people.post("sandbox"), "Rude", score=-9)
    sandbox.people.hide_score(comment)
    sandbox.people.remove(comment)
    clock.advance(DAY)
    (fields,) = await fetch(praw, "/r/sandbox/comments")
    assert (fields["score"], fields["score_hidden"], fields["body"]) == (-9, True, "Rude")
    sandbox.people.dismiss("sandbox", sandbox.username)
    fields = await look_up(praw, comment)
    assert (fields["score"], fields["score_hidden"], fields["body"]) == (1, True, "[removed]")
    assert await names(praw, "/r/sandbox/comments") == []


async def test_a_deleted_post_comes_back_as_a_stub(sandbox, praw):
    post = sandbox.people.post("sandbox", text="Regrettable")
    sandbox.people.delete(post)
    fields = await look_up(praw, post)
    assert (fields["author"], fields["selftext"]) == ("[deleted]", "[deleted]")
    assert fields["removed_by_category"] == "deleted"


async def test_a_deleted_account_leaves_its_text_without_a_name(sandbox, praw):
    post = sandbox.people.post("sandbox", text="Kept", author="user_009")
    sandbox.people.delete_account("user_009")
    fields = await look_up(praw, post)
    assert (fields["author"], fields["selftext"], "author_fullname" in fields) == ("[deleted]", "Kept", False)


async def test_a_thread_is_a_tree_with_its_sticky_first(sandbox, praw, clock):
    post = sandbox.people.post("sandbox")
    best = sandbox.people.comment(post, score=50)
    answer = sandbox.people.comment(best)
    sticky = sandbox.people.sticky(post)
    clock.advance(DAY)
    submission = await praw.submission(post[3:])
    assert [(top.fullname, top.stickied) for top in submission.comments] == [(sticky, True), (best, False)]
    assert [reply.fullname for reply in submission.comments[1].replies] == [answer]


async def test_only_the_accounts_own_votes_can_be_listed(sandbox, praw):
    liked, disliked = sandbox.people.post("sandbox"), sandbox.people.post("sandbox")
    sandbox.people.vote_as_owner(liked, up=True)
    sandbox.people.vote_as_owner(disliked, up=False)
    me = await praw.user.me()
    assert [post.fullname async for post in me.upvoted()] == [liked]
    assert [post.fullname async for post in me.downvoted()] == [disliked]
    with pytest.raises(Forbidden):
        await names(praw, "/user/user_001/upvoted")
