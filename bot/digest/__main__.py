"""Takes a data directory, a community and a span in seconds, and writes that digest to stdout."""

import sys
from pathlib import Path

from bot.digest.contents import gather
from bot.digest.text import write
from bot.logs import configure_logging
from pipeline.ledger import Ledger

if __name__ == "__main__":
    data_dir, community, span_s = sys.argv[1:]
    configure_logging("warning")
    with Ledger(Path(data_dir), create=False) as ledger:
        sys.stdout.buffer.write(write(gather(ledger, community, float(span_s))).encode())
