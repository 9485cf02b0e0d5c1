"""`updraft explain`."""

from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import AsJson, ConfigPath, DataDir, print_json
from bot.forums.naming import community_label, linked_item
from pipeline.errors import UpdraftError

if TYPE_CHECKING:
    from bot.config.root import Config
    from pipeline.items import Forecast, Item
    from pipeline.models.reasons import Reason


def explain(
    permalink: Annotated[str, typer.Argument(help="A link to a post or comment, or its fullname.")] = "",
    subreddit: Annotated[str, typer.Option(help="Where a draft would be posted.")] = "",
    title: Annotated[str, typer.Option(help="The draft's title.")] = "",
    text: Annotated[str, typer.Option(help="The draft's text.")] = "",
    url: Annotated[str, typer.Option(help="The draft's link.")] = "",
    author: Annotated[str, typer.Option(help="Who would post the draft.")] = "",
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Forecast a post, a comment or a draft, with reasons."""
    if bool(permalink) == bool(subreddit and title.strip()):
        raise UpdraftError("Give either a permalink, or a draft with --subreddit and --title.")
    name = permalink and _item_name(permalink)

    import time

    import msgspec

    from bot.config.root import load_config
    from bot.logs import configure_logging
    from pipeline.drafts import draft
    from pipeline.engine import Engine
    from pipeline.ledger import Ledger, items

    config = load_config(config_path, data_dir)
    configure_logging("warning")
    with Ledger(config.data_dir, create=False) as ledger:
        known = items.find(ledger, [name]).get(name)
        if name:
            item = known or _fetch(name, config)
        else:
            item = draft(ledger, subreddit, title, text, url=url, author=author, now=time.time())
        explanation = Engine(ledger, config.forecast).explain(item)
    if explanation is None and known:
        raise UpdraftError(f"{name} was posted before a model was in service, so it has no forecast.")
    if explanation is None:
        raise UpdraftError(f"No model serves the {item.kind}s of {community_label(item.community)} yet.")
    forecast, reasons = explanation.forecast, explanation.reasons
    if as_json:
        print_json(msgspec.to_builtins(forecast) | {"reasons": reasons})
    else:
        typer.echo(_describe(forecast, reasons))


def _item_name(permalink: str) -> str:
    if name := linked_item(permalink):
        return name
    raise UpdraftError(
        "That is not a permalink. It should contain /comments/ and an id; a share link (/s/) does not."
    )


def _fetch(name: str, config: "Config") -> "Item":
    import asyncio

    from bot.config.secrets import load_secrets
    from bot.forums.base import ForumError, Priority
    from bot.forums.reddit.client import Reddit
    from pipeline.clock import WallClock

    async def look_up() -> "Item":
        async with Reddit(config.reddit, load_secrets(), WallClock()) as reddit:
            found = (await reddit.look_up([name], Priority.POLL)).get(name)
        if found is None or found.gone:
            raise UpdraftError(f"Reddit does not show {name}. It may be deleted, removed or private.")
        return found.item

    if not config.reddit.may_read:
        raise UpdraftError(
            f"{name} is not in the ledger, and fetching it needs api_access_approved in the config."
        )
    try:
        return asyncio.run(look_up())
    except ForumError as error:
        raise UpdraftError(f"Cannot fetch {name} from Reddit: {error}.") from None


def _describe(forecast: "Forecast", reasons: "list[Reason]") -> str:
    from pipeline.charts import chance
    from pipeline.models.reasons import span

    made = f"after {span(forecast.age_s)}" if forecast.age_s else "at posting"
    span_of_scores = f"8 times in 10 between {forecast.score_low:,} and {forecast.score_high:,}"
    facts = {
        "Popular (top 25%)": chance(forecast.p_popular),
        "Breakout (top 5%)": chance(forecast.p_breakout),
        "Buried": forecast.p_buried is not None and chance(forecast.p_buried),
        "Comments": forecast.comments is not None and f"about {forecast.comments:,.0f}",
        "Score": f"about {forecast.score:,}, and {span_of_scores}",
        "Made": f"{made}, by {forecast.model}",
    }
    lines = [f"{label:19}{fact}" for label, fact in facts.items() if fact]
    lines += [f"{'For' if reason.effect > 0 else 'Against':19}{reason.text}" for reason in reasons]
    return "\n".join(lines)
