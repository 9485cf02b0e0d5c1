import pytest

from bot.actions.channels.reply import DISCLOSURE
from pipeline.clock import MINUTE
from pipeline.ledger import faults
from tests.support.actions import settle
from tests.support.daemon import shown_post

TIERED = {"enabled": True, "text": "Warm", "tiers": [{"threshold": 0.8, "text": "Hot"}], "clear": True}
REPLY = {"enabled": True}


async def test_flair_follows_the_forecast_without_flickering_and_is_cleared_at_settling(bot, sandbox):
    post, shown = shown_post(sandbox), []
    async with bot(flair=TIERED) as updraft:
        for age_s, chance in enumerate([0.65, 0.85, 0.75, 0.55, 0.3, 0.55, 0.9]):
            await updraft.forecast(post, chance, age_s=age_s)
            shown.append(sandbox.things[post].flair)
        await settle(updraft)
    assert shown == ["Warm", "Hot", "Hot", "Warm", "", "", "Hot"]
    assert [flair.text for flair in sandbox.flairs] == ["Warm", "Hot", "Warm", "", "Hot", ""]


@pytest.mark.parametrize("theirs", ["Question", ""])
async def test_flair_that_a_person_changed_or_removed_is_neither_updated_nor_cleared(bot, sandbox, theirs):
    post = shown_post(sandbox)
    async with bot(flair=TIERED) as updraft:
        await updraft.forecast(post, 0.65)
        sandbox.people.set_flair(post, theirs)
        await updraft.forecast(post, 0.9, age_s=600)
        await settle(updraft)
        assert updraft.fates(post).count(("flair", "a person changed the flair")) == 2
    assert (sandbox.things[post].flair, len(sandbox.flairs)) == (theirs, 1)


async def test_an_update_waits_for_a_first_flair_whose_outcome_is_unknown(bot, sandbox):
    post = shown_post(sandbox)
    sandbox.faults.inject("stored_then_error", "/api/flair", times=2)
    async with bot(flair=TIERED) as updraft:
        await updraft.forecast(post, 0.65)
        await updraft.forecast(post, 0.9, age_s=600)
        for _ in range(4):
            await updraft.advance(2 * MINUTE)
        assert [why for channel, why in updraft.fates(post) if channel == "flair"] == ["done", "done"]
    assert [flair.text for flair in sandbox.flairs] == ["Warm", "Hot"]


async def test_a_deleted_template_is_named_and_leaves_the_lower_tier_standing(bot, sandbox):
    post, template = shown_post(sandbox), sandbox.people.add_template("sandbox", "Hot")
    tiers = [{"threshold": 0.8, "text": "Hot", "template_id": template}]
    async with bot(flair=TIERED | {"tiers": tiers}) as updraft:
        await updraft.forecast(post, 0.65)
        sandbox.faults.delete_template("sandbox", template)
        await updraft.forecast(post, 0.9, age_s=600)
        assert template in faults.current(updraft.context.ledger)["r/sandbox flair"]
        await settle(updraft)
    assert [flair.text for flair in sandbox.flairs] == ["Warm", ""]


@pytest.mark.usefixtures("with_bars")
@pytest.mark.parametrize(("fault", "edits"), [("stored_then_error", 1), ("error", 2)])
async def test_the_reply_is_edited_with_the_outcome_even_in_a_locked_thread(bot, sandbox, fault, edits):
    post = shown_post(sandbox, score=4200)
    sandbox.faults.inject(fault, "/api/editusertext")
    async with bot(reply=REPLY) as updraft:
        await updraft.forecast(post, 0.75)
        sandbox.people.lock(post)
        await settle(updraft)
    (reply,) = sandbox.replies
    assert reply.text.startswith("This post's chance of reaching the top quarter of r/sandbox is 75%.")
    assert reply.text.endswith(f"Outcome: 4200 points, in the top quarter.\n\n{DISCLOSURE}")
    assert sum(request.path == "/api/editusertext" for request in sandbox.requests) == edits


@pytest.mark.usefixtures("with_bars")
@pytest.mark.parametrize("deleted", ["post", "reply"])
async def test_nothing_is_edited_once_the_post_or_the_reply_is_gone(bot, sandbox, deleted):
    post = shown_post(sandbox)
    async with bot(reply=REPLY) as updraft:
        await updraft.forecast(post, 0.75)
        sandbox.people.delete(post if deleted == "post" else sandbox.replies[0].name)
        await settle(updraft)
    assert not [request for request in sandbox.requests if request.path == "/api/editusertext"]
