"""When the community is busy, so that the team can arrange cover."""

import calendar
from typing import Any

from bot.dashboard.context import PageContext
from pipeline import charts
from pipeline.workload import workload


def page(ctx: PageContext) -> dict[str, Any]:
    load = workload(ctx.ledger, ctx.community, ctx.settings.time_zone, ctx.now)
    if load is None:
        return {"load": None}
    next_hours = [(f"{ctx.local_time(hour.start):%a %H:%M}", hour.expected) for hour in load.next_hours]
    return {
        "load": load,
        "expected": sum(hour.expected for hour in load.next_hours),
        "busiest": [(stretch, _items(stretch.per_hour)) for stretch in load.busiest],
        "next_hours": charts.bars(f"Expected {load.kind}s in each hour", next_hours, show=_items),
        "week": charts.heat_map(
            f"The usual number of {load.kind}s in each hour of the week",
            list(zip(*load.week, strict=True)),
            rows=[f"{hour:02}:00" for hour in range(24)],
            columns=list(calendar.day_abbr),
            show=_items,
        ),
    }


def _items(mean: float) -> str:
    return f"{mean:,.0f}" if mean >= 3 else f"{mean:.1f}"
