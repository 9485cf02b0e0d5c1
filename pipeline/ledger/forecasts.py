"""The forecasts that were made."""

from collections.abc import Iterable

from pipeline.items import Forecast
from pipeline.ledger.connection import Ledger

_FIELDS = Forecast.__struct_fields__[1:]
FORECAST_COLUMNS = ", ".join(["i.name", *(f"f.{field}" for field in _FIELDS)])


def forecast_from(row: Iterable[object]) -> Forecast:
    """A forecast from the values of `FORECAST_COLUMNS`."""
    return Forecast(**dict(zip(Forecast.__struct_fields__, row, strict=True)))  # type: ignore[arg-type]  # The table's types are the fields'.


def record(ledger: Ledger, forecasts: Iterable[tuple[int, float, Forecast]]) -> None:
    """Store forecasts, each given with its item's id and the time at which it was made."""
    ledger.run_many(
        "INSERT INTO forecasts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (item, f.age_s, made_at, f.model, f.p_popular, f.p_breakout, f.p_buried, f.score, f.score_low, f.score_high, f.comments)
            for item, made_at, f in forecasts
        ),
    )  # fmt: skip


def of_item(ledger: Ledger, name: str) -> list[Forecast]:
    """An item's forecasts, earliest first."""
    rows = ledger.rows(
        f"SELECT {FORECAST_COLUMNS} FROM items i JOIN forecasts f ON f.item = i.id WHERE i.name = ? ORDER BY f.age_s",
        [name],
    )
    return [forecast_from(row) for row in rows]
