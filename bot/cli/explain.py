"""`updraft explain`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.cli.options import AsJson, ConfigPath, DataDir, print_json
from bot.terminal import printable
from pipeline.errors import UpdraftError
from pipeline.formatting import count, span
from pipeline.items import Forecast, Item, Outcome
from pipeline.signals.definitions import BUSY

if TYPE_CHECKING:
    from bot.config.root import Config
    from bot.forums.instance.adapter import Instance
    from bot.forums.reddit.client import Reddit
    from pipeline.evidence import Evidence
    from pipeline.ledger import Ledger
    from pipeline.models.reasons import Reason

OUTCOME_LABELS: dict[Outcome, str] = {
    "popular": "Popular (top 25%)",
    "breakout": "Breakout (top 5%)",
    "busy": BUSY.title,
    "buried": "Buried",
}
LABEL_WIDTH = 19
TITLE_WIDTH = 80

_NOT_A_PERMALINK = "That is not a permalink. Give the address of a post or comment."


def explain(
    permalink: Annotated[str, typer.Argument(help="A link to a post or comment, or its name.")] = "",
    community: Annotated[
        str, typer.Option("--community", "--subreddit", help="Where a draft would be posted.")
    ] = "",
    title: Annotated[str, typer.Option(help="The draft's title.")] = "",
    text: Annotated[str, typer.Option(help="The draft's text.")] = "",
    url: Annotated[str, typer.Option(help="The draft's link.")] = "",
    author: Annotated[str, typer.Option(help="Who would post the draft.")] = "",
    outcome: Annotated[
        Literal["popular", "breakout", "busy", "buried"], typer.Option(help="What to give the reasons for.")
    ] = "popular",
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Forecast a post, a comment or a draft, with reasons."""
    if bool(permalink) == bool(community and title.strip()):
        raise UpdraftError("Give either a permalink, or a draft with --community and --title.")

    import time

    import msgspec

    from bot.config.root import load_config
    from bot.forums import naming
    from bot.logs import configure_logging
    from pipeline.drafts import draft
    from pipeline.engine import Engine
    from pipeline.evidence import evidence_for
    from pipeline.ledger import Ledger, items

    config = load_config(config_path, data_dir)
    configure_logging("warning")
    with Ledger(config.data_dir, create=False) as ledger:
        if permalink:
            item = _linked_item(permalink.strip(), ledger, config)
        else:
            item = draft(ledger, community, title, text, url=url, author=author, now=time.time())
        if (item.kind, outcome) in (("post", "buried"), ("comment", "busy")):
            raise UpdraftError(f"That is a {item.kind}, and a {item.kind} has no chance of being {outcome}.")
        engine = Engine(ledger, config.forecast)
        explanation = engine.explain(item, outcome=outcome)
        if explanation is None and items.known(ledger, [item.name]):
            raise UpdraftError(
                f"{item.name} was posted before a model was in service, so it has no forecast."
            )
        if explanation is None:
            where = naming.community_label(item.community)
            raise UpdraftError(f"No model serves the {item.kind}s of {where} yet.")
        evidence = evidence_for(engine, item, outcome)
    if engine.encoder_fault:
        typer.echo(f"Warning: {engine.encoder_fault}", err=True)

    forecast, reasons = explanation.forecast, explanation.reasons
    if as_json:
        print_json(msgspec.to_builtins(forecast) | {"reasons": reasons} | _evidence_json(evidence))
        return
    for label, value in _forecast_lines(forecast):
        _print_line(label, value)
    typer.echo(f"\nWhat moved its chance of being {'a breakout' if outcome == 'breakout' else outcome}")
    for label, value in _reason_lines(reasons, evidence):
        _print_line(label, value)


def _linked_item(link: str, ledger: "Ledger", config: "Config") -> Item:
    """Return the item that a link or name stands for, from the ledger or else from its forum."""
    import asyncio

    from bot.forums import naming
    from bot.forums.base import ForumError
    from bot.forums.reddit.names import share_path
    from pipeline.ledger import items

    name = naming.linked_item(link) or link
    recorded = items.find(ledger, [name])
    if recorded:
        return recorded[name]
    if not naming.linked_item(link) and not share_path(link):
        raise UpdraftError(_NOT_A_PERMALINK)
    try:
        return asyncio.run(_fetch(link, ledger, config))
    except ForumError as error:
        raise UpdraftError(f"Cannot fetch that from its forum: {error}.") from None


async def _fetch(link: str, ledger: "Ledger", config: "Config") -> Item:
    from bot.forums.base import Priority
    from pipeline.ledger import items

    async with _forum_for(link, config) as forum:
        name = await forum.resolve_link(link)
        if name is None:
            raise UpdraftError(f"That link leads to no post or comment that {forum.name} knows.")
        recorded = items.find(ledger, [name])  # A share link, or another server's, hides the item's name.
        if recorded:
            return recorded[name]
        snapshot = (await forum.look_up([name], Priority.POLL)).get(name)
    if snapshot is None or snapshot.gone:
        raise UpdraftError(f"Its forum does not show {name}. It may be deleted, removed or private.")
    return snapshot.item


def _forum_for(link: str, config: "Config") -> "Reddit | Instance":
    from bot.config.secrets import load_secrets
    from bot.forums import naming
    from bot.forums.connect import open_instance
    from bot.forums.reddit import names as reddit_names
    from bot.forums.reddit.client import Reddit
    from pipeline.clock import WallClock

    missing = "That is not in the ledger, and fetching it needs {} in the config."
    if reddit_names.linked_item(link) or reddit_names.share_path(link):
        if not config.reddit.may_read:
            raise UpdraftError(missing.format("api_access_approved"))
        return Reddit(config.reddit, load_secrets(), WallClock())
    if not config.instance.url:
        if not naming.linked_item(link):
            raise UpdraftError(_NOT_A_PERMALINK)
        raise UpdraftError(missing.format("a url under [instance]"))
    return open_instance(config, load_secrets(), WallClock(), for_daemon=False)


def _evidence_json(evidence: "Evidence") -> dict[str, object]:
    similar = [
        {"name": post.item.name, "title": post.item.title, "score": post.score} for post in evidence.similar
    ]
    return {"words_for": evidence.words_for, "words_against": evidence.words_against, "similar": similar}


def _forecast_lines(forecast: Forecast) -> Iterator[tuple[str, str]]:
    from pipeline.charts import chance

    for outcome, label in OUTCOME_LABELS.items():
        probability = getattr(forecast, f"p_{outcome}")
        if probability is not None:
            yield label, chance(probability)
    if forecast.comments is not None:
        yield "Comments", f"about {forecast.comments:,.0f}"
    score_range = f"8 times in 10 between {forecast.score_low:,} and {forecast.score_high:,}"
    yield "Score", f"about {forecast.score:,}, and {score_range}"
    made = f"after {span(forecast.age_s)}" if forecast.age_s else "at posting"
    yield "Made", f"{made}, by {forecast.model}"
    if forecast.sensitive:
        yield "Sensitive", "yes, so it would get no public flair or reply"


def _reason_lines(reasons: "list[Reason]", evidence: "Evidence") -> Iterator[tuple[str, str]]:
    if not reasons:
        yield "Note", "nothing about it stands out"
    for reason in reasons:
        if reason.effect == 0:
            yield "Note", reason.text
        else:
            yield "For" if reason.effect > 0 else "Against", reason.text
    for label, words in (("Words for", evidence.words_for), ("Words against", evidence.words_against)):
        if words:
            yield label, ", ".join(words)
    for post in evidence.similar:
        title = post.item.title
        if len(title) > TITLE_WIDTH:
            title = title[: TITLE_WIDTH - 1] + "…"
        yield "Similar post", f"{count(post.score, 'point')}: {title}"


def _print_line(label: str, value: str) -> None:
    typer.echo(f"{label:{LABEL_WIDTH}}{printable(value)}")
