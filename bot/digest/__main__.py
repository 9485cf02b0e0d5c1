"""Writes a digest to stdout. Takes a data directory, a community, days, a time zone and the time now."""

import sys
from pathlib import Path

from bot.config.community import CommunitySettings
from bot.digest.contents import gather
from bot.digest.text import MARKDOWN, write
from bot.logs import configure_logging
from pipeline.ledger import Ledger

if __name__ == "__main__":
    data_dir, community, days, time_zone, now = sys.argv[1:]
    configure_logging("warning")
    with Ledger(Path(data_dir), create=False) as ledger:
        # The other settings are needed only where no daemon has set the thresholds.
        digest = gather(ledger, community, float(days), CommunitySettings(time_zone=time_zone), float(now))
    sys.stdout.buffer.write(write(digest, MARKDOWN, time_zone).encode())
