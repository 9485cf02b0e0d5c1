"""The durable record. Each module here holds the queries of one subject."""

from pipeline.ledger.connection import Ledger

__all__ = ["Ledger"]
