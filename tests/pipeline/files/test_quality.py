import json
from random import Random

import pytest

from pipeline.errors import UpdraftError
from pipeline.files.history import open_history

T, HOUR = 1_454_263_200, 3600


def posts(scores, community="tea", start=0, **fields):
    return [
        {
            "id": f"{community}{n}",
            "subreddit": community,
            "created_utc": T + n * HOUR,
            "title": "Hi",
            "score": score,
        }
        | {name: value(n) for name, value in fields.items()}
        for n, score in enumerate(scores, start)
    ]


def ordinary(count, seed=0):
    random = Random(seed)
    return [int(random.lognormvariate(1.5, 1.6)) for _ in range(count)]


@pytest.fixture
def read(tmp_path):
    def read(*files):
        for number, rows in enumerate(files):
            (tmp_path / f"{number}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        with open_history([tmp_path]) as history:
            return [record.score for record in history], history.summary.warnings

    return read


def test_all_of_a_communitys_posts_may_be_sorted_by_score(read):
    scores = sorted(ordinary(300), reverse=True)
    assert read(posts(scores)) == (scores, [])


def test_a_quiet_community_is_not_taken_for_an_unread_one(read):
    scores = Random(0).choices([0, 1, 2, 5], [1, 14, 3, 2], k=3000)
    assert read(posts(scores)) == (scores, [])


def test_top_posts_are_recognised_in_any_order(read):
    with pytest.raises(UpdraftError, match="top posts only: the lowest score is 3"):
        read(posts([score for score in ordinary(1000) if score >= 30]))


def test_short_top_lists_of_several_communities_are_judged_together(read):
    rows = [row for seed in range(3) for row in posts(sorted(ordinary(500, seed))[:-11:-1], f"tea{seed}")]
    with pytest.raises(UpdraftError, match="top posts only"):
        read(rows)


def test_a_top_list_beside_a_whole_period_loses_its_scores(read):
    scores, (warning,) = read(posts(sorted(ordinary(1000))[:-51:-1]), posts(ordinary(100), start=50))
    assert scores == [None] * 50 + ordinary(100)
    assert warning.startswith("0.jsonl: The 50 posts of tea look like top posts only")


def test_a_stretch_of_ones_may_hold_a_few_other_scores(read):
    stretch = [*[1] * 40, 2, *[1] * 40, 0, *[1] * 40]
    before, after = [*ordinary(99), 5], [5, *ordinary(99)]
    scores, (warning,) = read(posts(before + stretch + after))
    assert scores == before + [None] * 122 + after
    assert "the 122 posts in a row" in warning


def test_a_scrape_loses_the_scores_of_its_newest_posts(read):
    scores, (warning,) = read(posts(ordinary(100), scrapedAt=lambda _: T + 99.5 * HOUR))
    assert scores == ordinary(100)[:94] + [None] * 6
    assert "6 of the 100 scores were read too soon" in warning


def test_early_scores_are_refused_however_high_they_are(read):
    with pytest.raises(UpdraftError, match="typically 45 minutes after posting"):
        read(posts(ordinary(100), retrieved_on=lambda n: T + (n + 0.75) * HOUR))


def test_a_small_file_of_early_scores_is_refused_only_if_there_is_no_other(read):
    early = posts([3, 4], start=100, retrieved_on=lambda n: T + (n + 0.5) * HOUR)
    with pytest.raises(UpdraftError, match="2 of the 2 scores were read too soon"):
        read(early)
    assert read(posts(ordinary(100)), early)[0] == [*ordinary(100), None, None]
