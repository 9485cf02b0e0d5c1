from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.engine import Engine
from pipeline.generated import START
from pipeline.items import Item
from tests.support.history import SETTINGS

NOW = START + 25 * DAY
POST = Item("t3_new", "reddit", "sandbox", "post", NOW, "someone", "A title")


def comments(count, start, gap_s, author="stranger"):
    return [
        Item(
            f"t1_{at}",
            "reddit",
            "sandbox",
            "comment",
            at,
            author,
            body="Hi",
            post=POST.name,
            parent=POST.name,
        )
        for at in range(int(start) + gap_s, int(start) + (count + 1) * gap_s, gap_s)
    ]


def watched(engine, items):
    engine.forecast(items, items[-1].created)
    return engine.thread_forecasts(items)


def test_a_thread_is_forecast_less_often_as_it_grows_and_never_from_later_comments(seasoned):
    thread = comments(60, NOW, MINUTE)
    made = watched(seasoned, [POST, *thread])
    assert 10 < len(made) < 25
    for forecast in made:
        assert forecast.comments_so_far == sum(comment.created <= forecast.at for comment in thread)
        assert (forecast.comments_since, forecast.until, forecast.revived) == (NOW, NOW + DAY, False)
    assert made[-1].p_busy == 1
    assert made[-1] == seasoned.thread_forecast(POST, made[-1].at)


def test_the_same_count_promises_more_when_it_came_quickly(seasoned):
    seasoned.forecast([POST, *comments(3, NOW, 5 * MINUTE)], NOW)
    quick, slow = (seasoned.thread_forecast(POST, NOW + age_s) for age_s in (15 * MINUTE, 20 * HOUR))
    assert quick.comments_so_far == slow.comments_so_far == 3
    assert quick.more_expected > slow.more_expected == 0
    assert quick.p_busy > slow.p_busy


def test_an_old_thread_that_revives_is_counted_from_its_revival_even_after_a_restart(seasoned):
    seasoned.forecast([POST, *comments(5, NOW, HOUR)], NOW)
    for days in (3, 40):
        engine = Engine(seasoned.ledger, SETTINGS)
        revival = comments(30, NOW + days * DAY, MINUTE)
        engine.expire(revival[0].created)
        last = watched(engine, revival)[-1]
        assert (last.revived, last.comments_since, last.p_busy) == (True, revival[0].created, 1)
        assert 25 < last.comments_so_far <= 30
        assert last.until > last.at


def test_a_newcomer_is_someone_with_no_settled_comment(seasoned):
    regular = seasoned.ledger.value("SELECT author FROM texts WHERE title = '' ORDER BY created DESC")
    seasoned.forecast([POST, *comments(3, NOW, MINUTE), *comments(1, NOW + HOUR, MINUTE, regular)], NOW)
    assert seasoned.thread_forecast(POST, NOW + 2 * HOUR).newcomer_share == 0.75
