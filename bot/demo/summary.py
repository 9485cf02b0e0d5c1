"""What a demo has done so far."""

from msgspec import Struct

from bot.demo.webhook import Webhook
from bot.forums.reddit.sandbox import Sandbox
from pipeline.ledger import Ledger, actions, intake, monitoring
from pipeline.ledger.tally import tally
from pipeline.signals.definitions import SIGNALS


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
    alerts: dict[str, int]  # Items alerted on, by signal.
    thread_alerts: int  # Those of trouble that speak for a whole thread.
    # As the sandbox and the webhook received them.
    flairs: int  # Posts given flair.
    flair_updates: int  # Changes of tier, and clearings.
    replies: int
    reply_edits: int
    modmail: int
    reports: int
    webhooks: int
    wiki_pages: int
    answers: int  # To a moderator's commands.
    withheld: int
    gaps: int
    set_aside: int


def summarise(ledger: Ledger, sandbox: Sandbox, webhook: Webhook, *, items: int, generated: bool) -> Summary:
    counts, flaired = tally(ledger), len({flair.name for flair in sandbox.flairs})
    alerted = actions.items_acted_on(ledger)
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
        alerts={name: alerted.get(name, 0) for name in SIGNALS},
        thread_alerts=monitoring.items_with_occasion(ledger, actions.THREAD),
        flairs=flaired,
        flair_updates=len(sandbox.flairs) - flaired,
        replies=len(sandbox.replies),
        reply_edits=sum(reply.edited_at is not None for reply in sandbox.replies),
        modmail=len(sandbox.modmail),
        reports=len(sandbox.reports),
        webhooks=len(webhook.received),
        wiki_pages=sum(len(subreddit.wiki) for subreddit in sandbox.subreddits.values()),
        answers=len(sandbox.sent),
        withheld=sum(number for (_, status), number in actions.count(ledger).items() if status == "withheld"),
        gaps=len(intake.gaps(ledger)),
        set_aside=len(intake.dead_letters(ledger)),
    )
