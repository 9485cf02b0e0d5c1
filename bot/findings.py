"""What one check found."""

from typing import Literal

from msgspec import Struct

TEST_TITLE = "Updraft test"
TEST_TEXT = "This is a test from updraft doctor. Messages from the bot will arrive here."


class Finding(Struct, frozen=True):
    status: Literal["ok", "warning", "failed", "skipped"]
    check: str
    detail: str
    fix: str = ""
