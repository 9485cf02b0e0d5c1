"""Compares our clock with a forum's, by the Date header of its answers."""

from email.utils import parsedate_to_datetime


def measure_offset_s(date_header: str, sent_at: float, answered_at: float) -> float | None:
    """Return how far the forum's clock is ahead of ours, or None if the header is unreadable.

    It is how far the date lies outside the time that the request took, so a slow answer is no offset.
    """
    try:
        date = parsedate_to_datetime(date_header).timestamp()
    except ValueError:
        return None
    earliest = sent_at - 1  # The header is rounded down to a second.
    return date - min(max(date, earliest), answered_at)
