"""The channels that only moderators see, under the names that `send_to` takes."""

from bot.actions.private import apprise, modmail, report, wiki

OUTLETS = {"modmail": modmail.OUTLET, "report": report.OUTLET, "apprise": apprise.OUTLET, "wiki": wiki.OUTLET}
