from datetime import UTC, datetime

import pytest

from pipeline.clock import DAY, HOUR
from pipeline.periods import Period, last_days
from pipeline.workload import workload

MONDAY = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
NOW = MONDAY + 28 * DAY


def add(ledger, times, kind="comment", community="garden", score=None):
    first = ledger.value("SELECT count(*) FROM items")
    ledger.run_many(
        """INSERT INTO items (name, community, kind, created, seen_at, post, parent, block, place, score)
           VALUES (?1, ?2, ?3, ?4, ?4, '', '', 0, 0, ?5)""",
        [(f"n{first + n}", community, kind, at, score) for n, at in enumerate(times)],
    )


def steady(days=28, per_hour=4):
    return [MONDAY + n * HOUR / per_hour for n in range(days * 24 * per_hour)]


@pytest.mark.parametrize(
    ("zone", "busiest"), [("UTC", "Wednesday 02:00 to 05:00"), ("America/New_York", "Tuesday 21:00 to 00:00")]
)
def test_the_weeks_peak_is_given_in_the_teams_time_zone(ledger, zone, busiest):
    peaks = [MONDAY + week * 7 * DAY + 2 * DAY + 2 * HOUR for week in range(4)]
    add(ledger, steady() + [peak + n * 90 for peak in peaks for n in range(120)])
    add(ledger, [MONDAY + 12 * HOUR + n for n in range(900)], community="other")
    assert str(workload(ledger, "garden", zone, NOW).busiest[0]) == busiest


def test_hours_begin_on_the_local_hour_where_the_offset_is_not_whole(ledger):
    add(ledger, steady())
    assert workload(ledger, "garden", "Asia/Kolkata", NOW).next_hours[0].start == NOW - HOUR / 2


def test_a_surge_raises_the_next_hours_and_fades_and_the_future_is_not_read(ledger):
    add(ledger, steady())
    calm = workload(ledger, "garden", "UTC", NOW)
    assert [hour.expected for hour in calm.next_hours] == pytest.approx([4] * 12)
    add(ledger, [NOW + n for n in range(500)])
    assert workload(ledger, "garden", "UTC", NOW) == calm
    add(ledger, [NOW - 1 - n for n in range(60)])
    expected = [hour.expected for hour in workload(ledger, "garden", "UTC", NOW).next_hours]
    assert expected == sorted(expected, reverse=True)
    assert expected[0] > 8 > expected[-1] > 4


def test_hours_that_the_bot_missed_do_not_count_as_quiet(ledger):
    gap = (MONDAY + 7 * DAY, MONDAY + 14 * DAY)
    add(ledger, [at for at in steady() if not gap[0] <= at < gap[1]])
    ledger.run(
        "INSERT INTO gaps (community, kind, since, until, cause) VALUES ('garden', 'comment', ?, ?, '')", gap
    )
    load = workload(ledger, "garden", "UTC", NOW)
    assert (load.weeks_seen, load.week[0][0]) == pytest.approx((3, 4))


def test_posts_are_counted_where_no_comments_are_read_and_nothing_before_a_whole_day(ledger):
    add(ledger, steady(days=2), kind="post")
    assert workload(ledger, "garden", "UTC", MONDAY + 23 * HOUR) is None
    load = workload(ledger, "garden", "UTC", MONDAY + 2 * DAY)
    assert load.kind == "post"
    assert {stretch.weekday for stretch in load.busiest} == {0, 1}


def test_a_period_ends_with_the_newest_settled_item_and_states_its_dates(ledger):
    add(ledger, [MONDAY + 2 * DAY], score=3)
    add(ledger, [MONDAY + 9 * DAY], kind="post")
    assert last_days(ledger, "garden", 1) == Period(MONDAY + DAY, MONDAY + 2 * DAY)
    assert str(last_days(ledger, "garden", 1)) == "2 Jan to 3 Jan 2024"
    assert str(last_days(ledger, "garden")) == "27 Dec 2023 to 3 Jan 2024"
