"""A local stand-in for Reddit's API, for the demo and the tests."""

from bot.sandbox.clock import SimulatedClock
from bot.sandbox.server import Sandbox

__all__ = ["Sandbox", "SimulatedClock"]
