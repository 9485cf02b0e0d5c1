"""The one place that reads users' files."""

from pipeline.files.history import History, open_history

__all__ = ["History", "open_history"]
