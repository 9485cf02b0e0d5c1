import numpy as np
import pytest

from pipeline.clock import DAY, HOUR
from pipeline.engine import Engine
from pipeline.features.terms import Terms
from pipeline.files.reddit import hot_rank
from pipeline.generated import START
from pipeline.items import Item, Reading
from pipeline.ledger import Ledger, features
from tests.support.history import SETTINGS


@pytest.fixture
def engine(tmp_path):
    with Ledger(tmp_path) as ledger:
        yield Engine(ledger, SETTINGS, lambda _forum: hot_rank)


def logged(engine, name, age_s=0):
    return {key: float(value[0]) for key, value in features.of_item(engine.ledger, name, age_s).items()}


def post(name, after_s, **details):
    return Item(
        f"t3_{name}", "reddit", "sandbox", "post", START + after_s, **{"title": f"About {name}"} | details
    )


def comment(name, after_s, author, parent="t3_p"):
    return Item(
        f"t1_{name}",
        "reddit",
        "sandbox",
        "comment",
        START + after_s,
        author,
        body="Hello",
        post="t3_p",
        parent=parent,
    )


THREAD = [
    post("p", 0, author="poster"),
    comment("a", 60, "ann"),
    comment("b", 120, "bob"),
    comment("c", 180, "poster", "t1_b"),
    comment("d", 300, "bob", "t1_c"),
    comment("e", 400, "eve", "t1_unseen"),
]


def test_a_comment_knows_its_place_in_the_thread(engine):
    engine.forecast(THREAD, START)
    assert (
        logged(engine, "t1_d").items()
        >= {
            "thread_age.s": 300,
            "thread_size.comments": 3,
            "depth.level": 3,
            "order.branch": 1,
            "parent_age.s": 120,
            "role.answers_poster": 1,
            "role.answers_back": 1,
            "role.earlier": 1,
        }.items()
    )
    assert logged(engine, "t1_d")["parent.wording_soft_label"] == logged(engine, "t1_c")["wording.soft_label"]
    assert np.isnan(logged(engine, "t1_e")["parent_age.s"])


def test_a_thread_is_recalled_even_when_its_text_is_gone(engine):
    engine.forecast(THREAD[:4], START)
    engine.ledger.run("DELETE FROM texts")
    Engine(engine.ledger, SETTINGS).forecast([THREAD[4]], START)
    assert logged(engine, "t1_d").items() >= {"depth.level": 3, "audience.hour": 3}.items()


def test_a_reading_counts_only_the_comments_that_had_arrived(engine):
    engine.forecast([*THREAD, Reading("t3_p", 200, score=None)], START)
    read = logged(engine, "t3_p", 200)
    assert (read["discussion.comments"], read["discussion.first_s"]) == (3, 60)
    assert np.isnan(read["votes.score"])


def test_ten_times_the_score_is_one_step_up_the_front_page(engine):
    engine.forecast([post("a", 0), post("b", 0), Reading("t3_a", 600, 5), Reading("t3_b", 601, 50)], START)
    assert logged(engine, "t3_b", 601)["front_page.gap"] == pytest.approx(1)


def test_a_formula_that_decays_ranks_every_post_at_the_time_of_the_reading(engine):
    def score_an_hour(score, created, now):
        return score * HOUR / (now - created)

    events = [post("a", 0), post("b", 9 * HOUR), Reading("t3_a", HOUR, 50), Reading("t3_b", HOUR, 10)]
    Engine(engine.ledger, SETTINGS, {"reddit": score_an_hour}.get).forecast(events, START)
    assert logged(engine, "t3_b", HOUR).items() >= {"front_page.gap": 10 - 5, "front_page.rank": 0}.items()


def test_a_repost_is_recognised_by_its_title_and_by_its_link(engine):
    engine.forecast([post(f"n{n}", n) for n in range(20)], START)
    first = post("a", 100, title="Otters hold hands asleep", url="https://www.example.com/otters/")
    again = post("b", 100 + HOUR, title="otters hold hands, asleep!", url="http://example.com/otters?utm_x=1")
    engine.forecast([first, again], START)
    assert logged(engine, "t3_a")["repost.today"] < 0.1 < 0.8 < logged(engine, "t3_b")["repost.today"]
    assert logged(engine, "t3_b")["link_activity.idle_s"] == HOUR


def test_an_author_has_a_record_from_when_their_items_settle_until_it_lapses(engine):
    crowd = [post(f"n{n}", n) for n in range(20)]
    engine.forecast(crowd, START)
    engine.settle([Reading(item.name, DAY, 5) for item in crowd], START + DAY)
    engine.forecast([post("a", 2 * DAY, author="Ann"), post("b", 2 * DAY + HOUR, author="Ann")], START)
    engine.settle([Reading("t3_a", DAY, 500)], START + 3 * DAY)
    engine.forecast([post("c", 3 * DAY, author="ann")], START)
    assert logged(engine, "t3_b")["author.percentile"] == 0 < logged(engine, "t3_c")["author.percentile"]
    # When a lapsed record is deleted depends on a random key, so that must change no forecast.
    engine.forecast([post("d", 351 * DAY, author="ann"), post("e", 353 * DAY, author="ann")], START)
    assert logged(engine, "t3_e")["author.count"] == 0 < logged(engine, "t3_d")["author.count"]


def test_the_name_in_a_mention_is_no_term():
    def terms(name):
        text = f"Thanks u/{name}, and @{name}@example.org"
        return Terms.of([post("a", 0, title=text, body=text, url=f"https://example.org/user/{name}")]).blobs()

    assert terms("Ann") == terms("bob_2")


def test_hashed_terms_survive_being_stored():
    terms = Terms.of([post("a", 0, body="Some more words"), post("b", 0, title="")])
    again = Terms.from_blobs(terms.blobs())
    assert (again.codes.tolist(), again.sizes.tolist()) == (terms.codes.tolist(), terms.sizes.tolist())


def test_rows_logged_before_a_feature_existed_read_it_as_unknown(engine):
    ledger = engine.ledger
    old = features.log(ledger, "sandbox", {"old.one": np.array([0, 1])})
    new = features.log(ledger, "sandbox", {"new.one": np.array([2, 4]), "old.one": np.array([3, 5])})
    columns = features.read(ledger, [new, old, new], [1, 1, 0])
    np.testing.assert_array_equal([columns["old.one"], columns["new.one"]], [[5, 1, 3], [4, np.nan, 2]])
