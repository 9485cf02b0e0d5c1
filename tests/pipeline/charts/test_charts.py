from xml.etree import ElementTree

import pytest

from pipeline.charts import Axis, Band, Mark, Series, bars, grid, percent, plot

HOSTILE = '"><script>alert(1)</script>'


def found(chart, name):
    return list(ElementTree.fromstring(chart).iter(name))


@pytest.mark.parametrize(
    "chart",
    [
        plot(
            HOSTILE, [Series(HOSTILE, [(0, 1)])], marks=[Mark(HOSTILE, 0)], x=Axis(HOSTILE, lambda _: HOSTILE)
        ),
        bars(HOSTILE, [(HOSTILE, 1)]),
        grid(HOSTILE, [[1]], rows=[HOSTILE], columns=[HOSTILE]),
    ],
)
def test_text_stays_text(chart):
    assert not found(chart, "script")
    assert HOSTILE in ElementTree.fromstring(chart).itertext()


def test_points_fall_where_the_axes_say():
    chart = plot("", [Series("", [(0, 0.25), (5, None), (10, 1)])], y=Axis(label=percent, low=0))
    assert found(chart, "polyline")[0].get("points") == "0.0000,0.7500 1.0000,0.0000"
    ticks = {text.text: text.get("y") for text in found(chart, "text")}
    assert (ticks["0%"], ticks["40%"], ticks["100%"]) == ("100.00%", "60.00%", "0.00%")


def test_a_band_widens_the_axis_and_a_log_axis_takes_negative_values():
    chart = plot("", [], bands=[Band("range", [(0, -12, 5), (1, 0, 2000)])], y=Axis(log=True))
    labels = [text.text for text in found(chart, "text") if text.get("text-anchor") == "end"]
    assert labels == ["-10", "-1", "0", "1", "10", "100", "1,000"]


def test_a_lone_point_is_a_dot_in_the_middle():
    (dot,) = found(plot("", [Series("", [(3, 3)])]), "circle")
    assert (dot.get("cx"), dot.get("cy")) == ("50.00%", "50.00%")


def test_negative_bars_point_left_of_zero():
    shapes = [(bar.get("x"), bar.get("width")) for bar in found(bars("", [("a", 3), ("b", -1)]), "rect")]
    assert shapes == [("25.00%", "75.00%"), ("0.00%", "25.00%")]


def test_a_chart_with_no_values_says_so():
    assert "Nothing to draw" in plot("", [Series("", [(0, float("nan"))])])
    assert "Nothing to draw" in bars("", [("a", None)])
