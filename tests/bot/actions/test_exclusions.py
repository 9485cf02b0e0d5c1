import pytest
from msgspec.structs import replace

from bot.actions import withheld
from pipeline.guard import SENSITIVE_SUBJECT
from pipeline.items import Record
from tests.support.actions import settle
from tests.support.daemon import shown_post

ON = {"enabled": True}
CRISIS = "I have been having suicidal thoughts"


async def test_a_sensitive_post_gets_nothing_public_and_a_neutral_alert(bot, sandbox):
    post = shown_post(sandbox, title=CRISIS)
    async with bot(flair=ON, reply=ON, breakout={"send_to": "modmail"}) as updraft:
        await updraft.forecast(post, 0.9, sensitive=True)
        assert updraft.fates(post) == [("flair", "sensitive"), ("reply", "sensitive"), ("modmail", "done")]
    (mail,) = sandbox.modmail
    assert mail.subject.startswith("A post to look at")
    assert mail.text.startswith("This post may get a lot of attention.")
    assert sandbox.flairs + sandbox.replies == []


@pytest.mark.parametrize(
    ("details", "why"),
    [
        ({"title": CRISIS}, SENSITIVE_SUBJECT),
        ({"mark": "nsfw"}, "it is marked NSFW"),
        ({"author": "a_moderator"}, "it is by a moderator"),
    ],
)
async def test_a_post_that_passed_when_it_was_forecast_is_checked_again_at_writing(
    bot, sandbox, details, why
):
    sandbox.people.appoint("sandbox", "a_moderator")
    post = shown_post(sandbox, **details)
    async with bot(flair=ON, reply=ON) as updraft:
        await updraft.forecast(post, 0.9)
        assert updraft.fates(post)[:2] == [("flair", why), ("reply", why)]


@pytest.mark.usefixtures("with_bars")
async def test_a_post_that_turns_sensitive_loses_its_flair_and_gets_no_outcome(bot, sandbox):
    post = shown_post(sandbox)
    async with bot(flair=ON | {"tiers": [{"threshold": 0.9, "text": "Hot"}]}, reply=ON) as updraft:
        await updraft.forecast(post, 0.75)
        sandbox.people.edit(post, CRISIS)
        await updraft.forecast(post, 0.95, age_s=600)
        await settle(updraft)
        assert updraft.fates(post)[-3:] == [
            ("flair", SENSITIVE_SUBJECT),
            ("flair", "done"),
            ("reply", SENSITIVE_SUBJECT),
        ]
    assert [flair.text for flair in sandbox.flairs] == ["Likely popular", ""]
    assert "Outcome" not in sandbox.replies[0].text


@pytest.mark.parametrize("site", ["https://www.a.example/", "*.a.example"])
async def test_moderators_can_exclude_words_flairs_authors_and_sites(bot, sandbox, site):
    exclude = {
        "words": ["exam*"],
        "flairs": ["Meta"],
        "authors": ["bob, u/Ann"],
        "sites": [site],
    }
    posts = [
        shown_post(sandbox, title="My EXAMS are over"),
        shown_post(sandbox),
        shown_post(sandbox, author="ann"),
        shown_post(sandbox),
        shown_post(sandbox, title="To reexamine", author="anna"),
    ]
    sandbox.people.set_flair(posts[1], "meta")
    for post, domain in zip(posts[3:], ("news.a.example", "aa.example"), strict=True):
        thing = sandbox.things[post]
        thing.record = Record(replace(thing.item, url=f"https://{domain}/", domain=domain), score=1)
    async with bot(reply=ON, exclude=exclude) as updraft:
        for post in posts:
            await updraft.forecast(post, 0.9)
        assert [dict(updraft.fates(post))["reply"] for post in posts] == [
            withheld.EXCLUDED_WORD,
            withheld.EXCLUDED_FLAIR,
            withheld.EXCLUDED_AUTHOR,
            withheld.EXCLUDED_SITE,
            "done",
        ]


async def test_public_channels_are_silent_while_the_encoder_cannot_be_loaded(bot, sandbox, monkeypatch):
    post = shown_post(sandbox)
    async with bot(flair=ON, breakout={"send_to": "modmail"}) as updraft:
        monkeypatch.setattr(type(updraft.context.engine), "encoder_fault", "no such folder", raising=False)
        await updraft.forecast(post, 0.65)
        assert updraft.fates(post) == [("flair", withheld.NO_ENCODER), ("modmail", "done")]
