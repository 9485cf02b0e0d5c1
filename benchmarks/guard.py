"""How many sensitive posts the guard withholds, and how many real posts.

    python -m benchmarks.guard FILE...

Each file is one community's history. Posts with a mark, such as a bot's, are always withheld and are
left out. Its few sensitive posts are left in, so a little less of its ordinary posts is withheld than shown.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import mean

import typer

from pipeline.encoder import load_encoder
from pipeline.files.history import open_history
from pipeline.guard import Guard
from pipeline.items import Item
from tests.support.encoder import ENCODER, post, sensitive_titles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--sample", type=int, default=4000, help="the most posts to take from a file")
    options = parser.parse_args()
    guard = Guard(load_encoder(options.encoder))

    typer.echo(f"{'Withheld':44}{'Posts':>7}{'Guard':>8}{'No encoder':>12}{'Posts/CPU s':>13}")
    groups = defaultdict(list)
    for row in sensitive_titles():
        for group in ("all", row["wording"], row["subject"]):
            groups[group].append(post(row["title"]))
    for group, posts in groups.items():
        report(f"Sensitive titles, {group}", posts, guard)
    for path in options.files:
        with open_history([path]) as history:
            posts = [record.item for record in history if record.item.kind == "post" and not record.item.mark]
        report(path.name, Random(1).sample(posts, min(len(posts), options.sample)), guard)


def report(name: str, posts: list[Item], guard: Guard) -> None:
    start = time.process_time()
    withheld = mean(guard.sensitive(posts))
    rate = len(posts) / (time.process_time() - start)
    by_words = mean(Guard(None).sensitive(posts))
    typer.echo(f"{name:44}{len(posts):7,}{withheld:8.1%}{by_words:12.1%}{rate:13,.0f}")


if __name__ == "__main__":
    main()
