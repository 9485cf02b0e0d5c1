"""The one place that reads users' files.

A file goes through `sources` (opening it), `rows` (its format), `layout` (its columns), `entries` (ids and
threads), `hindsight` and `quality` (what must not be learned) and `store` (sorting). `history` runs them all.
The studies read through `texts` and `tables`.
"""

from pipeline.files.history import History, open_history
from pipeline.files.problems import Problem, Problems
from pipeline.files.summary import Summary

__all__ = ["History", "Problem", "Problems", "Summary", "open_history"]
