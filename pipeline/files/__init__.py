"""The one place that reads users' files. Tables and loose texts, which need polars, are in `tables`."""

from pipeline.files.history import History, open_history
from pipeline.files.problems import Problem, Problems

__all__ = ["History", "Problem", "Problems", "open_history"]
