"""Storing and loading forecasts."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import astuple

from pipeline.items import Forecast
from pipeline.ledger.connection import Ledger

_FIELDS = Forecast.__struct_fields__
FORECAST_COLUMNS = ", ".join(["i.name", *(f"f.{field}" for field in _FIELDS[1:])])


def forecast_from(row: Iterable[Any]) -> Forecast:
    """Return a forecast from the values of `FORECAST_COLUMNS`."""
    fields = dict(zip(_FIELDS, row, strict=True))
    if fields["sensitive"] is not None:  # SQLite has no booleans.
        fields["sensitive"] = bool(fields["sensitive"])
    return Forecast(**fields)


def record(ledger: Ledger, forecasts: Iterable[tuple[int, float, Forecast]]) -> None:
    """Store forecasts, each given with its item's id and the time at which it was made."""
    ledger.insert(
        f"INSERT INTO forecasts (item, made_at, {', '.join(_FIELDS[1:])})",
        ((item, made_at, *astuple(forecast)[1:]) for item, made_at, forecast in forecasts),
    )


def of_item(ledger: Ledger, name: str) -> list[Forecast]:
    """Return an item's forecasts, earliest first."""
    rows = ledger.rows(
        f"""SELECT {FORECAST_COLUMNS} FROM items i JOIN forecasts f ON f.item = i.id
            WHERE i.name = ? ORDER BY f.age_s""",
        [name],
    )
    return [forecast_from(row) for row in rows]
