from datetime import timedelta

import pytest

from bot.config.community import CommunitySettings
from bot.config.keys import setting_keys, value_of
from bot.config.overrides import effective_settings, with_overrides
from bot.config.root import Config
from bot.dashboard.widgets import widget_for
from pipeline.clock import MINUTE
from pipeline.engine import Engine
from pipeline.ledger import overrides, thresholds
from tests.support.actions import NO_ENCODER
from tests.support.dashboard import change, form_token, words


@pytest.fixture
async def client(serve, ledger):
    subreddits = {"sandbox": {"breakout": {"per_hour": 7}}}
    return (await serve(Engine(ledger, NO_ENCODER), subreddits=subreddits))[0]


def test_every_setting_survives_being_shown_in_its_form_and_posted_back():
    tiers = [{"threshold": 0.825, "text": "Hot"}]
    given = CommunitySettings(
        flair={"tiers": tiers}, busy={"send_to": ["report"]}, exclude={"words": ["a b"]}
    )
    widgets = {key: widget_for(key, field) for key, field in setting_keys().items()}
    posted = {key: widget.parse(widget.show(value_of(given, key))) for key, widget in widgets.items()}
    assert with_overrides(Config(), "sandbox", posted).model_dump() == given.model_dump()
    assert not {"comments", "commands", "public_without_encoder"} & posted.keys()


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ({"breakout.per_day": "0"}, "greater than or equal to 1"),
        ({"breakout.per_day": "9" * 5000}, "whole number"),
        ({"breakout.precision": "100"}, "percentage from 0 to 99"),
        ({"breakout.precision": "nan"}, "percentage from 0 to 99"),
        ({"breakout.stale_after": "soon"}, "a number and a unit"),
        ({"breakout.stale_after": "9" * 400 + "d"}, "Nothing was changed"),
        ({"breakout.send_to": "https://hook.example"}, "Choose among"),
        ({"breakout.text": "By $author"}, "$author is not one of"),
        ({"flair.tiers": ["10", "Low", ""]}, "higher threshold"),
        ({"flair.tiers": ["90"]}, "Nothing was changed"),
        ({"flair.enabled": "on"}, "encoder"),
        ({"overlooked.stale_after": "5m"}, "read_at"),
        ({"time_zone": "../../etc"}, "name of a time zone"),
    ],
)
async def test_a_change_is_checked_as_the_config_is_and_is_refused_whole(client, ledger, values, advice):
    status, page = await change(client, values | {"digest.every": "2d"})
    assert (status, advice in page) == (400, True), page
    assert overrides.stored(ledger, "sandbox") == {}


async def test_a_change_is_logged_and_can_be_returned_to_the_configs_value(client, ledger):
    _, page = await change(client, {"breakout.per_hour": "2", "breakout.per_day": "5"})
    assert "Most an hour From “ 7 ” to “ 2 ” By the operator" in page
    assert overrides.stored(ledger, "sandbox") == {"breakout.per_hour": 2}
    reset = {"form_token": await form_token(client), "reset": "breakout.per_hour"}
    await client.post("/settings?r=sandbox", data=reset)
    assert overrides.stored(ledger, "sandbox") == {}
    assert "From “ 2 ” to “ 7 ”" in await words(client, "/settings")


async def test_an_old_form_does_not_undo_a_colleagues_change(client, ledger):
    await change(client, {"breakout.per_day": "9"})
    untouched = {"breakout.per_day": "5", "was:breakout.per_day": "5"}
    edited = {"breakout.per_hour": "1", "was:breakout.per_hour": "7"}
    await client.post(
        "/settings?r=sandbox", data={"form_token": await form_token(client)} | untouched | edited
    )
    assert overrides.stored(ledger, "sandbox") == {"breakout.per_day": 9, "breakout.per_hour": 1}


async def test_only_full_permissions_turn_on_a_public_channel_and_anyone_turns_it_off(hosted, sandbox):
    sandbox.people.appoint("sandbox", "Cat", ["posts", "flair"])
    async with hosted(reply={"enabled": True}) as host:
        ann, cat = await host.client_for("Ann"), await host.client_for("Cat")
        status, page = await change(cat, {"flair.enabled": "on"})
        assert (status, "full permissions" in page, host.settings().flair.enabled) == (403, True, False)
        await change(ann, {"flair.enabled": "on"})
        assert host.settings().flair.enabled
        assert (await change(cat, {"reply.text": "Buy my book"}))[0] == 403
        assert (await change(cat, {"exclude.words": "exam"}))[0] == 200
        assert (await change(cat, {"exclude.words": ""}))[0] == 403
        await change(cat, {"flair.enabled": [], "reply.enabled": []})
        reset = {"form_token": await form_token(cat), "reset": "reply.enabled"}
        assert (await cat.post("/settings?r=sandbox", data=reset)).status == 403
        assert not any(channel.enabled for channel in host.settings().channels.values())


async def test_locked_keys_and_the_operators_own_cannot_be_changed(hosted):
    async with hosted(locked=["reply", "breakout.per_day"]) as host:
        bob = await host.client_for("Bob")
        before = host.settings("other")
        for values in ({"reply.text": "Hello"}, {"breakout.per_day": "9"}):
            assert (await change(bob, values, "other"))[0] == 403
        await change(bob, {"comments": [], "public_without_encoder": []}, "other")
        status, page = await change(bob, {"breakout.send_to": "apprise"}, "other")
        assert (status, "no chat address" in page) == (400, True)
        assert host.settings("other") == before


def test_a_tier_cannot_stand_in_for_a_locked_flair_text(ledger):
    overrides.replace(ledger, "sandbox", {"flair.tiers": [{"threshold": 0.61, "text": "Anything"}]}, [])
    for locked, tiers in (("flair.text", 0), ("flair.clear", 1)):
        config = Config(subreddits={"sandbox": {}}, dashboard={"locked": [locked]})
        assert len(effective_settings(config, ledger, "sandbox").flair.tiers) == tiers


def test_an_override_yields_to_a_later_lock_or_rule_and_the_others_stay(ledger):
    stored = {"flair.threshold": 0.9, "flair.enabled": False, "reply.text": "Hello", "digest.every": "2d"}
    overrides.replace(ledger, "sandbox", stored | {"retired.key": 1}, [])
    flair = {"enabled": True, "tiers": [{"threshold": 0.8, "text": "Hot"}]}
    config = Config(subreddits={"sandbox": {"flair": flair}}, dashboard={"locked": ["reply"]})
    settings = effective_settings(config, ledger, "sandbox")
    assert (settings.flair.enabled, settings.flair.threshold) == (False, 0.6)
    assert (settings.reply.text, settings.digest.every) == (CommunitySettings().reply.text, timedelta(days=2))


@pytest.mark.parametrize(
    ("section", "advice"),
    [
        ({"locked": ["flair.enable"]}, "not on the settings page"),
        ({"public_url": "bot.example"}, "scheme and host"),
        ({"public_url": "https://bot.example/updraft"}, "scheme and host"),
    ],
)
def test_a_mistaken_lock_or_public_address_is_a_config_error(section, advice):
    with pytest.raises(ValueError, match=advice):
        Config(dashboard=section)


async def test_the_running_bot_adopts_the_threshold_that_what_if_showed(hosted):
    async with hosted() as host:
        ann = await host.client_for("Ann")
        shown = await words(ann, "/what-if?signal=busy&right=80")
        await change(ann, {"busy.precision": "80"})
        await host.bot.advance(10 * MINUTE)
        adopted = thresholds.current(host.bot.context.ledger, "sandbox")["busy"]
        assert adopted.value >= 0.8
        assert f"would alert from a chance of {adopted.value:.0%}" in shown
