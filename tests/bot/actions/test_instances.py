"""The channels and commands on PieFed and Lemmy, through the real adapter."""

from contextlib import asynccontextmanager

import pytest

from bot.actions.abilities import missing_abilities
from bot.config.community import CommunitySettings
from bot.config.root import Config
from bot.daemon.context import Context
from bot.daemon.dispatcher import Dispatcher
from bot.daemon.health import Health
from bot.daemon.inbox import Inbox
from bot.forums.base import Priority
from bot.forums.instance.adapter import Instance
from pipeline.clock import MINUTE
from pipeline.engine import Engine
from pipeline.generated import START
from pipeline.ledger import actions
from pipeline.signals.comparison import is_unshown
from tests.support.actions import Bot, set_thresholds, wholly_paused
from tests.support.daemon import CONSENT, NO_ENCODER
from tests.support.instance.fixtures import HurriedClock
from tests.support.instance.server import StandIn
from tests.support.instance.state import PASSWORD, Tag
from tests.support.instance.views import LEMMY_1, LEMMY_19, PIEFED

ON = {"enabled": True}


class InstanceBot(Bot):
    """The dispatcher and the inbox alone, run by the test."""

    def __init__(self, context, server, forum):
        self.context, self.server, self.forum = context, server, forum
        self.dispatcher = Dispatcher(context)
        self.inbox = Inbox(context, self.dispatcher, forum)

    async def advance(self, seconds):
        self.context.clock.advance(seconds)
        await self.inbox.run_once()
        for action in actions.due(self.context.ledger, self.context.clock.now()):
            if action.purpose != actions.COMMAND:
                await self.dispatcher.attempt(action)

    async def post(self, **fields):
        """Add a post that is not kept unshown, and record it."""
        while is_unshown(name := self.server.name(post := self.server.post(**fields))):
            post.deleted = True
        snapshots = await self.forum.look_up([name], Priority.ACT)
        self.context.engine.forecast([snapshots[name].item], self.context.clock.now())
        return post, name


@pytest.fixture
def instance_bot(ledger, data_dir):
    @asynccontextmanager
    async def start(kind, **settings):
        clock = HurriedClock(START)
        async with (
            StandIn(kind, clock) as server,
            Instance(server.settings, "the_bot", PASSWORD, clock) as forum,
        ):
            communities = {"gardening": CONSENT | settings}
            config = Config(
                data_dir=data_dir, forecast=NO_ENCODER, instance=server.settings, communities=communities
            )
            (community,) = config.followed
            set_thresholds(ledger, community)
            context = Context(
                config=config,
                clock=clock,
                forums={community: forum},
                alert_urls={},
                queue=None,
                ledger=ledger,
                engine=Engine(ledger, config.forecast),
                health=Health(ledger, clock),
            )
            await forum.sign_in()
            yield InstanceBot(context, server, forum)

    return start


@pytest.mark.parametrize("kind", [PIEFED, LEMMY_1])
async def test_flair_joins_the_authors_moves_between_tiers_and_leaves_it_standing(instance_bot, kind):
    async with instance_bot(kind, flair=ON | {"tiers": [{"threshold": 0.8, "text": "Hot"}]}) as updraft:
        theirs = Tag(9000, "question", "Question")
        updraft.server.community.tags.append(theirs)
        post, name = await updraft.post(tags=[theirs])
        shown = []
        for age_s, chance in enumerate([0.65, 0.9, 0.1]):
            await updraft.forecast(name, chance, age_s=age_s)
            shown.append({tag.text for tag in post.tags})
    assert shown == [{"Question", "Likely popular"}, {"Question", "Hot"}, {"Question"}]


async def test_replies_that_must_wait_hold_up_no_other_channel_and_all_arrive_once(instance_bot):
    alerts = {"send_to": "report", "per_hour": 9, "per_day": 9}
    async with instance_bot(LEMMY_19, reply=ON, breakout=alerts) as updraft:
        posts = [await updraft.post() for _ in range(8)]
        for _, name in posts:
            updraft.tell(name, 0.9)
        await updraft.advance(1)
        things = updraft.server.state.things.values()
        assert [len(post.reports) for post, _ in posts] == [1] * 8
        assert 0 < sum(thing.kind == "comment" for thing in things) < 8
        for _ in range(6):
            await updraft.advance(5 * MINUTE)
    assert [(c.post, c.distinguished) for c in things if c.post] == [(post, True) for post, _ in posts]


async def test_an_alert_reaches_each_of_five_moderators_once_at_three_messages_a_minute(instance_bot):
    async with instance_bot(PIEFED, breakout={"send_to": "modmail"}) as updraft:
        server = updraft.server
        server.community.moderators += [server.state.add_person(f"mod{number}") for number in range(4)]
        _, name = await updraft.post(title="Tomatoes")
        await updraft.forecast(name, 0.55)
        for _ in range(3):
            await updraft.advance(MINUTE)
        assert updraft.fates(name) == [("modmail", "done")]
    recipients = sorted(notice.recipient.name for notice in server.state.notices)
    assert recipients == ["mod0", "mod1", "mod2", "mod3", "the_moderator"]
    assert server.state.notices[0].text.endswith(f"`Tomatoes`\n\nhttp://{name}")


async def test_a_report_whose_outcome_is_unknown_is_never_sent_again(instance_bot):
    async with instance_bot(PIEFED, breakout={"send_to": "report"}) as updraft:
        updraft.server.faults["POST post/report"].append("stored then 400")
        post, name = await updraft.post()
        await updraft.forecast(name, 0.55)
        for _ in range(3):
            await updraft.advance(10 * MINUTE)
        assert "not sent again" in updraft.fates(name)[0][1]
    assert len(post.reports) == 1


@pytest.mark.parametrize("kind", [PIEFED, LEMMY_19, LEMMY_1])
async def test_a_moderator_can_pause_and_their_namesake_on_another_server_cannot(instance_bot, kind):
    async with instance_bot(kind, commands=True) as updraft:
        server, paused = updraft.server, []
        for sender in (server.state.add_person("the_moderator", home="far.example"), server.moderator):
            server.state.add_notice(sender, server.bot, text="pause gardening")
            await updraft.advance(MINUTE)
            paused.append(wholly_paused(updraft.context.ledger))
    assert paused == [[], [f"gardening@{server.host}"]]
    assert [notice.recipient for notice in server.state.notices if notice.sender is server.bot] == [
        server.moderator
    ]


@pytest.mark.parametrize(
    ("kind", "account", "settings", "expected"),
    [
        (LEMMY_19, "the_bot", {"flair": ON, "reply": ON}, ["flair.enabled asks for flair, which"]),
        (PIEFED, "the_bot", {"digest": {"send_to": ["wiki", "modmail"]}}, ["digest.send_to asks for wiki"]),
        (PIEFED, "the_bot", {"flair": ON | {"text": "$percent%"}}, ["cannot hold a $placeholder"]),
        (
            PIEFED,
            "",
            {"commands": True, "busy": {"send_to": ["apprise", "report"]}},
            ["needs an account"] * 2,
        ),
    ],
)
async def test_asking_for_what_a_server_lacks_is_named(kind, account, settings, expected):
    clock = HurriedClock(START)
    async with (
        StandIn(kind, clock) as server,
        Instance(server.settings, account, account and PASSWORD, clock) as forum,
    ):
        await forum.sign_in()
        problems = missing_abilities(forum, "gardening@host", CommunitySettings(**settings))
    assert all(part in problem for part, problem in zip(expected, problems, strict=True))
