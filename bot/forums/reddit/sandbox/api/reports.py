"""Reports. A moderator's own show in the item's `mod_reports`, as [reason, name]."""

from bot.forums.reddit.sandbox.api.protocol import Json, Params, Route, done, text_of
from bot.forums.reddit.sandbox.state import Report
from bot.forums.reddit.sandbox.world import World

MAX_REASON = 100


def report(world: World, params: Params) -> Json:
    """Answers with success even when there is nothing to report."""
    reason = text_of(params, "reason", MAX_REASON)
    thing = world.find(params.get("id", ""))
    if thing and thing.removed_by != "deleted":
        thing.report = thing.report or reason
        world.reports.append(Report(thing.name, reason, world.clock.now()))
    return done()


ROUTES = [Route("POST", "/api/report", "report", report)]
