"""What each group of features is worth: the AUC lost when the model is refitted without it.

    python -m benchmarks.ablation DATA_DIR...

Each directory holds a replay. The last 40% of a stream is forecast in parts, each by a model fitted
to the features logged for items that had settled before that part began.
"""

from itertools import pairwise
from pathlib import Path
from statistics import mean

import numpy as np
import typer

from pipeline.clock import DAY, HOUR
from pipeline.items import STAGES, Stage
from pipeline.ledger import Ledger, items
from pipeline.ledger.examples import MAX_ROWS, Examples
from pipeline.metrics import auc
from pipeline.models.correction import NEWS, fit_correction
from pipeline.models.fitting import MIN_TRIAL_ITEMS, fit
from pipeline.models.model import Model

PARTS = 3
MIN_ROWS = 900

_EXPECTED_PACE = "votes.pace_vs_expected"  # Rests on words and records as well as votes.

# `context.` sums up a comment's thread and place, so it goes with either.
GROUPS = {
    "Words and character n-grams": (
        "wording.",
        "parent.wording",
        "post.wording",
        _EXPECTED_PACE,
    ),
    "Meaning, from the encoder": ("meaning.",),
    "Topics, their record and trend": ("topic",),
    "Style, length and format": ("style.", "length.", "format."),
    "Time, competition and audience": ("hour.", "competition.", "audience."),
    "Record of author, site, flair and link": (
        "author.",
        "site.",
        "flair.",
        "link.",
        "opening.",
        _EXPECTED_PACE,
    ),
    "Their recent activity": ("author_activity.", "site_activity.", "link_activity."),
    "Reposts and similar titles": ("repost.", "same_subject.", "similar_titles."),
    "Today's bar": ("bar.", "busy_bar."),
    "Thread age, size and speed": ("thread_", "context."),
    "Place and role in the thread": ("depth.", "order.", "parent_age.", "branch.", "role.", "context."),
    "Forecasts of the post and parent": ("post.", "parent."),
    "Early votes and front page": ("votes.", "ratio.", "front_page.", "discussion.per_vote"),
    "Early comments": ("discussion.",),
}


def auc_without(examples: Examples, stage: Stage, prefixes: tuple[str, ...]) -> float:
    # A constant teaches nothing, so setting a feature to zero takes it out.
    kept = [name == "votes.age_s" or not name.startswith(prefixes) for name in examples.names]
    rows = Examples(examples.names, np.where(kept, examples.matrix, 0), examples.outcomes)
    created, chances = rows.outcomes["created"], []
    edges = np.linspace(0.6 * len(rows), len(rows), PARTS + 1).astype(int)
    for start, stop in pairwise(edges):
        settled = int(np.searchsorted(created, created[start] - DAY))
        past, trial = rows[: settled - MIN_TRIAL_ITEMS], rows[settled - MIN_TRIAL_ITEMS : settled]
        model: Model
        if stage == "reading":
            model = fit_correction(past, trial, np.ones(len(past)))
        else:
            model = fit(past, trial, np.ones(len(past)), of_comments=stage == "comment")
        chances.append(model.predict(rows[start:stop].columns).p_popular)
    judged = rows[edges[0] :]
    early = judged.columns.get("votes.age_s", np.zeros(len(judged))) <= HOUR
    return auc(judged.outcomes["popular"][early], np.concatenate(chances)[early]) or 0.5


def changes(examples: Examples, stage: Stage) -> dict[str, float]:
    whole = auc_without(examples, stage, ())
    return {
        group: auc_without(examples, stage, prefixes) - whole
        for group, prefixes in GROUPS.items()
        if any(name.startswith(prefixes[0]) for name in examples.names)
        # A reading's model sees what was known at posting only through the forecast made then.
        and (stage != "reading" or prefixes[0] in NEWS)
    }


def main(data_dirs: list[Path]) -> None:
    found: dict[Stage, list[dict[str, float]]] = {stage: [] for stage in STAGES}
    for data_dir in data_dirs:
        with Ledger(data_dir, create=False) as ledger:
            for community, stage in ((name, stage) for name in items.communities(ledger) for stage in STAGES):
                examples = Examples.latest(ledger, community, stage, MAX_ROWS)
                # Readings without votes are left out, since they would say that votes are worth nothing.
                if len(examples) >= MIN_ROWS and not np.isnan(examples.columns.get("votes.score", 0)).all():
                    found[stage].append(changes(examples, stage))
                    typer.echo(f"{community}/{stage}: {found[stage][-1]}", err=True)
    typer.echo(f"| Without | {' | '.join(f'{stage} ({len(found[stage])})' for stage in STAGES)} |")
    for group in GROUPS:
        columns = ([each[group] for each in found[stage] if group in each] for stage in STAGES)
        typer.echo(
            f"| {group} | {' | '.join(f'{mean(column):+.4f}' if column else '' for column in columns)} |"
        )


if __name__ == "__main__":
    typer.run(main)
