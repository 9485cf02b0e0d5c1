"""Communities and users, as people write them."""

import unicodedata


def plain_name(written: str, prefix: str) -> str:
    """From "/r/Python/" to "python", with the prefix "r/"."""
    return unicodedata.normalize("NFKC", written).strip().lower().lstrip("/").removeprefix(prefix).rstrip("/")
