"""When the community is busy, so that the team can arrange cover."""

import calendar
from typing import Any

from bot.dashboard.context import PageContext
from pipeline import charts
from pipeline.formatting import count
from pipeline.workload import workload

_WHOLE_FROM = 10  # Items in the busiest hour. A quieter community's figures get a decimal.


def page(ctx: PageContext) -> dict[str, Any]:
    load = workload(ctx.ledger, ctx.community, ctx.settings.time_zone, ctx.now)
    if load is None:
        return {"load": None}
    show = _whole if max(map(max, load.week)) >= _WHOLE_FROM else "{:.1f}".format
    next_hours = [(f"{ctx.local_time(hour.start):%a %H:%M}", hour.expected) for hour in load.next_hours]
    return {
        "load": load,
        "expected": sum(hour.expected for hour in load.next_hours),
        "busiest": [(stretch, show(stretch.per_hour)) for stretch in load.busiest],
        "next_hours": charts.bars(f"Expected {load.kind}s in each hour", next_hours, show=show),
        "week": charts.heat_map(
            f"The usual number of {load.kind}s in each hour of the week",
            list(zip(*load.week, strict=True)),
            rows=[f"{hour:02}:00" for hour in range(24)],
            columns=list(calendar.day_abbr),
            show=show,
        ),
    }


def _whole(mean: float) -> str:
    return "<1" if 0 < mean < 1 else count(mean)
