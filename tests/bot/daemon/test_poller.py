import pytest

from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.engine import Engine
from pipeline.ledger import faults, intake, items
from pipeline.ledger.tally import tally


def burst(sandbox, number, subreddit="sandbox"):
    names = []
    for index in range(number):
        sandbox.clock.advance(index % 50 == 0)  # Many share a second, as on a busy day.
        names.append(sandbox.people.post(subreddit))
    return set(names)


@pytest.fixture(autouse=True)
def _no_training(monkeypatch):
    monkeypatch.setattr("pipeline.models.schedule.trainings_due", lambda *_: [])


@pytest.mark.parametrize("number", [1, 101, 250])
async def test_a_burst_between_polls_is_taken_whole(daemon, sandbox, ledger, number):
    names = burst(sandbox, 30)
    async with daemon() as simulation:
        names |= burst(sandbox, number)
        await simulation.advance(MINUTE)
        await simulation.advance(MINUTE)
    assert items.known(ledger, names) == names
    assert (tally(ledger).ingested, intake.gaps(ledger)) == (len(names), [])


async def test_a_burst_that_overflows_the_listing_is_reported_as_a_gap(daemon, sandbox, ledger, clock):
    sandbox.people.post("sandbox")
    async with daemon() as simulation:
        began = clock.now()
        burst(sandbox, 1200)
        await simulation.advance(MINUTE)
    assert tally(ledger).ingested == 1 + 1000
    assert intake.gaps(ledger) == [intake.Gap("sandbox", "post", began, began + 5, "overflow")]


async def test_what_is_recorded_while_a_poll_waits_is_no_gap(daemon, sandbox, ledger, monkeypatch):
    sandbox.people.post("sandbox")
    async with daemon(names=["sandbox"], comments=False) as simulation:
        real, engine = simulation.reddit.newest, simulation.daemon.context.engine

        async def newest(*listing, **options):
            monkeypatch.setattr(simulation.reddit, "newest", real)
            engine.forecast([sandbox.things[name].item for name in burst(sandbox, 600)], sandbox.clock.now())
            burst(sandbox, 500)
            return await real(*listing, **options)

        monkeypatch.setattr(simulation.reddit, "newest", newest)
        await simulation.advance(MINUTE)
    assert (tally(ledger).ingested, intake.gaps(ledger)) == (1101, [])


async def test_an_item_that_resurfaces_is_taken_once_and_a_nameless_one_is_taken(daemon, sandbox, ledger):
    known, never_listed = sandbox.people.post("sandbox"), sandbox.people.post("sandbox", filtered=True)
    async with daemon() as simulation:
        sandbox.people.remove(known)
        await simulation.advance(3 * DAY)
        nameless = sandbox.people.post("sandbox", author="")
        await simulation.advance(MINUTE)
        sandbox.people.approve(known)
        sandbox.people.approve(never_listed)
        await simulation.advance(MINUTE)
    assert items.known(ledger, [known, never_listed, nameless]) == {known, never_listed, nameless}
    assert tally(ledger).ingested == 3


async def test_downtime_loses_nothing_even_if_the_newest_item_was_deleted(daemon, sandbox, ledger, clock):
    burst(sandbox, 20)
    clock.advance(1)
    newest = sandbox.people.post("sandbox")
    async with daemon():
        pass
    sandbox.people.delete(newest)
    missed = burst(sandbox, 150)
    clock.advance(6 * HOUR)
    async with daemon():
        assert items.known(ledger, missed) == missed


@pytest.mark.parametrize("mishap", ["the anchor is deleted", "the request fails"])
async def test_a_mishap_between_two_pages_loses_nothing(daemon, sandbox, ledger, monkeypatch, mishap):
    burst(sandbox, 20)
    async with daemon() as simulation:
        real, anchors = simulation.reddit.newest, []

        async def newest(*listing, after, **options):
            if after and not anchors:
                anchors.append(after)
                sandbox.people.delete(after) if "anchor" in mishap else sandbox.faults.inject("error", "/new")
            return await real(*listing, after=after, **options)

        monkeypatch.setattr(simulation.reddit, "newest", newest)
        names = burst(sandbox, 150)
        await simulation.advance(MINUTE)
        await simulation.advance(MINUTE)
    assert anchors
    assert items.known(ledger, names) >= names - set(anchors)


async def test_a_closed_subreddit_is_named_and_the_others_carry_on(daemon, sandbox, ledger):
    async with daemon(comments=False) as simulation:
        sandbox.faults.set_access("sandbox", "private")
        closed, other = sandbox.people.post("sandbox"), sandbox.people.post("other")
        await simulation.advance(MINUTE)
        assert items.known(ledger, [closed, other]) == {other}
        assert faults.current(ledger) == {"r/sandbox posts": "HTTP 403: private"}
        sandbox.faults.set_access("sandbox", "public")
        await simulation.advance(10 * MINUTE)
    assert items.known(ledger, [closed])
    assert not faults.current(ledger)


async def test_an_outage_is_waited_out_without_a_hot_loop(daemon, sandbox, ledger):
    async with daemon(names=["sandbox"], comments=False) as simulation:
        sandbox.faults.outage(for_s=10 * MINUTE)
        post = sandbox.people.post("sandbox")
        for _ in range(160):
            await simulation.advance(5)
    assert sandbox.faults.counts["unavailable"] < 15
    assert items.known(ledger, [post])


async def test_the_bots_own_comments_and_flair_are_not_learned_from(daemon, sandbox, ledger):
    ours, theirs = sandbox.people.post("sandbox"), sandbox.people.post("sandbox")
    sandbox.people.set_flair(ours, "71% hot")
    sandbox.people.set_flair(theirs, "Question")
    own = sandbox.people.comment(ours, author=sandbox.username)
    async with daemon(flair={"text": "$percent% hot"}) as simulation:
        await simulation.advance(MINUTE)
    found = items.find(ledger, [ours, theirs, own])
    assert {name: item.flair for name, item in found.items()} == {ours: "", theirs: "Question"}


@pytest.mark.parametrize("age_s", [0, 2 * DAY])
async def test_an_item_that_always_raises_is_set_aside_and_the_rest_pass(
    daemon, sandbox, ledger, monkeypatch, age_s
):
    names, forecast = burst(sandbox, 9), Engine.forecast
    poison = min(names)
    sandbox.clock.advance(age_s)

    def choke(engine, events, *more):
        made = forecast(engine, events, *more)
        if poison in {event.name for event in events}:
            raise ValueError
        return made

    monkeypatch.setattr(Engine, "forecast", choke)
    async with daemon() as simulation:
        await simulation.advance(MINUTE)
        assert items.known(ledger, names) == names - {poison}
        assert [letter.name for letter in intake.dead_letters(ledger)] == [poison]
        monkeypatch.setattr(Engine, "forecast", forecast)
        await simulation.advance(HOUR)
    assert (items.known(ledger, names), intake.dead_letters(ledger)) == (names, [])
