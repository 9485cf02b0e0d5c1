"""A local stand-in for Reddit's API, for the demo and the tests."""

from bot.forums.reddit.sandbox.server import Sandbox

__all__ = ["Sandbox"]
