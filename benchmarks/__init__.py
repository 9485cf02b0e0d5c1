"""Measurements. What runs in their own process, the alternatives too, gets the settings of `updraft`."""

from bot.cli import tune_process

tune_process()
