from random import Random

import numpy as np
import polars as pl
import pytest

from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.generated import START
from pipeline.ledger import Ledger
from pipeline.studies import highlights, table_classifier, trends
from pipeline.studies.series import community_trends, trend
from tests.support.history import played
from tests.support.studies import sentence, shifting_posts, texts


@pytest.mark.parametrize(("week", "label"), [(10.54, "+"), (10.53, "0"), (9.47, "0"), (9.46, "-")])
def test_the_label_turns_at_the_ends_of_the_99_percent_interval(week, label):
    # Student's t with 27 degrees of freedom is 2.771, and the standard error is 0.1925.
    found = trend("series", "x", np.array([9, 11] * 14 + [week] * 7), weeks=4)
    assert (found.label, found.mean_84) == (label, None)
    assert (found.mean_7, found.sd_7) == pytest.approx((week, 0))


def test_eight_weeks_reach_further_back_than_four():
    daily = np.array([20] * 49 + [10] * 35)
    assert [trend("series", "x", daily, weeks).label for weeks in (4, 8)] == ["0", "-"]
    assert (trend("series", "x", daily, 4).mean_28, trend("series", "x", daily, 4).mean_84) == (
        10,
        daily.mean(),
    )


def test_a_planted_shift_shows_in_topics_words_domains_and_flairs():
    found = trends.study(texts(shifting_posts())).document()
    for key, subject in (("rising", "comets"), ("fading", "moons")):
        assert {row["kind"] for row in found[key] if subject in row["name"]} >= {"word", "domain", "flair"}
    assert any(row["kind"] == "topic" for row in found["rising"] + found["fading"])
    assert [row["label"] for row in found["series"] if row["name"] == "planets.example"] == ["0"]


def test_chance_and_a_busy_week_give_labels_but_nothing_clear():
    random = Random(0)
    days = sorted([random.uniform(0, 36) for _ in range(400)] + [random.uniform(29, 36) for _ in range(80)])
    records = texts({"title": sentence(random), "created": START + day * DAY} for day in days)
    found, _ = community_trends([record.item for record in records], 4)
    assert any(each.label == "+" for each in found)
    assert not any(each.clear for each in found)


def test_a_share_that_doubles_after_a_burst_is_clear_but_longer_texts_are_no_trend():
    random, rows = Random(0), []
    for day in range(29):
        share = 0.3 if day >= 22 else 0.8 if day >= 19 else 0
        for n in range(60):
            body = sentence(random, "keeper" * (random.random() < share), size=8 if day >= 22 else 4)
            rows.append(
                {"body": body + " keeper" * (day >= 22 and n < 20), "created": START + (day + n / 60) * DAY}
            )
    found = trends.study(texts(rows)).document()
    assert [row["name"] for row in found["rising"] if row["kind"] == "word"] == ["keeper"]
    assert '"keeper"' in found["summary"][0]


def test_it_finds_nothing_when_the_dates_are_shuffled():
    rows = shifting_posts()
    dates = Random(0).sample([row["created"] for row in rows], len(rows))
    found = trends.study(
        texts(row | {"created": date} for row, date in zip(rows, dates, strict=True))
    ).document()
    assert found["rising"] == found["fading"] == []
    assert found["summary"] == ["Nothing clearly rose or faded in club in the last week."]


def test_too_few_days_are_refused():
    with pytest.raises(UpdraftError, match="21 whole days, and there are 9"):
        trends.study(texts(shifting_posts(10)))


def level_series(days):
    return [("tea", day, 5.0) for day in days]


def test_monthly_values_are_refused_instead_of_rising():
    with pytest.raises(UpdraftError, match="30 or more days apart"):
        trends.study_series(level_series(range(0, 400, 30)))


def test_days_missing_from_a_whole_table_are_named():
    assert len(trends.study_series(level_series(range(100))).notes) == 1
    assert (
        "on 2 of the last 84 days" in trends.study_series(level_series({*range(100)} - {3, 50, 97})).notes[1]
    )


def test_the_report_gets_planted_phrases_from_the_ledger_and_nothing_from_an_empty_one(seasoned):
    raising, lowering = highlights.telling_phrases(seasoned.ledger, "sandbox", "comment")
    assert min(phrase.lift for phrase in raising) > 1
    assert all(phrase.lift < 1 for phrase in lowering)
    assert highlights.telling_phrases(seasoned.ledger, "absent") == ([], [])
    assert highlights.rising_and_fading(seasoned.ledger, "absent") == ([], [])


def test_the_report_gets_a_planted_shift_from_the_ledger(tmp_path):
    played(tmp_path, texts(shifting_posts()))
    with Ledger(tmp_path) as ledger:
        rising, fading = highlights.rising_and_fading(ledger, "club")
        assert highlights.rising_and_fading(ledger, "club", START + 400 * DAY) == ([], [])
    assert "comets.example" in [each.name for each in rising]
    assert "moons.example" in [each.name for each in fading]


def articles():
    random = np.random.default_rng(0)
    rank = np.arange(150) % 3
    return pl.DataFrame(
        {
            "page_id": rank,
            "rating": np.array(["Low", "Mid", "Top"])[rank],
            "views": 10 ** (rank + random.random(150) / 2),
            "noise": random.random(150),
            "is_training": (np.arange(150) < 120).astype(int),
        }
    )


def test_screening_finds_the_telling_column_and_leaves_ids_alone():
    found = table_classifier.study(articles(), label="Rating", split="is_training").document()
    assert (found["features"], found["accuracy"], found["majority_accuracy"]) == (["views"], 1, 1 / 3)
    assert found["confusions"] == [{"classes": ["Low", "Mid", "Top"], "counts": (10 * np.eye(3)).tolist()}]


def test_large_numbers_in_a_narrow_range_still_count_and_a_perfect_score_has_a_margin():
    table = articles().with_columns(edited=1.6e9 + 1000 * pl.col("page_id"))
    found = table_classifier.study(table, label="rating", features=["edited"]).document()
    assert found["accuracy"] == 1
    assert "88.4% to 100.0%" in found["notes"][1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "grade"}, "no column 'grade'"),
        ({"label": "noise"}, "holds 150"),
        ({"label": "page_id", "features": ["rating"]}, "rating must hold numbers"),
        ({"label": "rating", "features": ["rating"]}, "cannot be a feature"),
        ({"label": "rating", "split": "page_id"}, "page_id is '2' in data row 3"),
    ],
)
def test_an_impossible_classification_is_refused_by_its_cause(options, cause):
    with pytest.raises(UpdraftError, match=cause):
        table_classifier.study(articles(), **options)


def test_repeated_rows_with_shuffled_classes_cannot_be_classified():
    table = articles().drop("page_id", "is_training").with_columns(pl.col("rating").shuffle(seed=0))
    found = table_classifier.study(pl.concat([table] * 8), label="rating").document()
    assert found["summary"][0].startswith("These columns do not predict")
    assert found["notes"][-1] == "Repeated rows left out: 1,050."
