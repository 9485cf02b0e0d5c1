"""What a demo has done so far."""

from msgspec import Struct

from bot.sandbox import Sandbox
from pipeline.ledger import Ledger, actions, intake
from pipeline.ledger.tally import tally


class Summary(Struct, frozen=True, kw_only=True):
    generated: bool
    items: int  # In the files, or generated.
    ingested: int
    forecast: int
    settled: int
    # Forecasts at posting only. Later ones rest on score growth that the sandbox may have invented.
    judged: int
    right: int
    right_by_always_no: int  # What calling every item unpopular would get right.
    trainings: int
    flairs: int  # As the sandbox received them.
    replies: int
    withheld: int
    gaps: int
    set_aside: int


def summarise(ledger: Ledger, sandbox: Sandbox, *, items: int, generated: bool) -> Summary:
    counts = tally(ledger)
    return Summary(
        generated=generated,
        items=items,
        ingested=counts.ingested,
        forecast=counts.forecast,
        settled=counts.settled,
        judged=counts.judged,
        right=counts.right,
        right_by_always_no=counts.judged - counts.popular,
        trainings=counts.trainings,
        flairs=len(sandbox.flairs),
        replies=len(sandbox.replies),
        withheld=sum(number for (_, status), number in actions.count(ledger).items() if status == "withheld"),
        gaps=len(intake.gaps(ledger)),
        set_aside=len(intake.dead_letters(ledger)),
    )
