"""Reddit's endpoints, one subject a module."""

from bot.forums.reddit.sandbox.api import (
    accounts,
    flair,
    inbox,
    listings,
    modmail,
    replies,
    reports,
    threads,
    wiki,
)

ROUTES = [
    route
    for subject in (accounts, flair, inbox, listings, modmail, replies, reports, threads, wiki)
    for route in subject.ROUTES
]
