import pytest

from pipeline.formatting import count, rate


@pytest.mark.parametrize(
    ("number", "words"), [(1, "1 point"), (-1, "-1 point"), (-0.2, "0 points"), (1200.4, "1,200 points")]
)
def test_a_noun_agrees_with_its_rounded_number(number, words):
    assert count(number, "point") == words


@pytest.mark.parametrize(
    ("per_day", "words"),
    [
        (0, "none"),
        (0.001, "under 1 a year"),
        (0.01, "3.6 a year"),
        (0.04, "1.2 a month"),
        (0.3, "2.1 a week"),
        (0.97, "1 a day"),
        (1234.5, "1,234 a day"),
    ],
)
def test_a_rate_never_rounds_to_nothing(per_day, words):
    assert rate(per_day) == words
