import pytest
from asyncprawcore.sessions import FiniteRetryStrategy


@pytest.fixture(autouse=True)
def no_retry_pauses(monkeypatch):
    """The library still retries, but without its seconds of real sleep."""
    monkeypatch.setattr(FiniteRetryStrategy, "_sleep_seconds", lambda _: None)
