"""`updraft study`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from bot.cli.file_input import Columns
from bot.cli.options import AsJson, Communities, ConfigPath, DataDir
from pipeline.errors import UpdraftError

app = typer.Typer(
    help="Study a community by one of five published methods.", no_args_is_help=True, rich_markup_mode=None
)

Files = Annotated[list[Path] | None, typer.Argument(help="Files, folders or globs. With none, the ledger.")]
Html = Annotated[Path | None, typer.Option(dir_okay=False, help="Also write a page with charts here.")]
OneKind = Annotated[
    Literal["post", "comment"] | None, typer.Option(help="Which to study, where there are both.")
]


@app.command(short_help="Measure how well text alone predicts popularity.")
def thesis(
    files: Files = None,
    threshold: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[COMMUNITY=]SCORE",
            help="Popular is above this. May be repeated. [default: the 75th percentile of the first 1,000]",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Draws the balanced sample and its split.")] = 0,
    kind: OneKind = None,
    communities: Communities = None,
    columns: Columns = None,
    html: Html = None,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Predict popularity from text with Rohlin's six models, and with Updraft's."""
    from bot.cli.study_run import StudyRun
    from bot.forums.naming import community_label

    thresholds = dict(map(_threshold, threshold or []))
    with StudyRun(files, html, as_json, config_path, data_dir) as run:
        records = run.texts(communities, columns)
        from pipeline.studies.thesis import study  # Slow to load, so bad files are refused first.

        run.show(
            study(
                records,
                kind=kind,
                thresholds=thresholds,
                seed=seed,
                display_name=community_label,
                progress=run.progress,
            )
        )


@app.command()
def comments(
    files: Files = None,
    communities: Communities = None,
    columns: Columns = None,
    html: Html = None,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Find the words and habits that go with a comment's score."""
    from bot.cli.study_run import StudyRun

    with StudyRun(files, html, as_json, config_path, data_dir) as run:
        records = run.texts(communities, columns, "modifier")
        from pipeline.studies.comments import study

        run.show(study(records, modifiers=run.extra.get("modifier"), progress=run.progress))


@app.command(short_help="Find the sets of words that go with a high score.")
def phrases(
    files: Files = None,
    query: Annotated[
        str | None, typer.Option(help="Only texts with this word, which is then dropped.")
    ] = None,
    threshold: Annotated[float | None, typer.Option(help="High is above this score.")] = None,
    percentile: Annotated[
        float | None, typer.Option(min=1, max=99.9, help="High is above this percentile. [default: 75]")
    ] = None,
    support: Annotated[
        int | None,
        typer.Option(
            min=2, help="Fewest training texts with a set. [default: about 20, by the input's size]"
        ),
    ] = None,
    longest: Annotated[int, typer.Option(min=1, max=10, help="Most words in a set.")] = 3,
    kind: OneKind = None,
    communities: Communities = None,
    columns: Columns = None,
    html: Html = None,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Find the sets of words that raise and lower the odds of a high score."""
    from bot.cli.study_run import StudyRun

    if threshold is not None and percentile is not None:
        raise UpdraftError("Give --threshold or --percentile, not both.")
    with StudyRun(files, html, as_json, config_path, data_dir) as run:
        records = run.texts(communities, columns)
        from pipeline.studies.phrases import study

        run.show(
            study(
                records,
                kind=kind,
                query=query,
                threshold=threshold,
                percentile=percentile or 75,
                support=support,
                longest=longest,
                progress=run.progress,
            )
        )


@app.command(short_help="Predict how users vote, and recommend communities.")
def votes(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Tables of user, post, community and vote.")
    ] = None,
    mine: Annotated[bool, typer.Option("--mine", help="Fetch your own account's votes from Reddit.")] = False,
    users: Annotated[
        list[str] | None,
        typer.Option(
            "--user",
            metavar="NAME",
            help="Recommend for this user. May be repeated. [default: the ten busiest]",
        ),
    ] = None,
    html: Html = None,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Predict whether a user votes a post up or down, and recommend communities."""
    if not files and not mine:
        raise UpdraftError(
            "The ledger holds no votes, since Updraft never profiles voters. "
            "Give a table of user, post, community and vote, or --mine for your own account's."
        )
    from bot.cli.study_run import StudyRun, require_extra

    require_extra()
    from pipeline.files.tables import read_table

    with StudyRun(files, html, as_json, config_path, data_dir) as run:
        run.progress("Reading", 0)
        tables = [read_table(path) for path in run.files]
        if mine:
            from bot.cli.study_votes import own_votes

            tables.append(own_votes(run.config.reddit))
            users = users or [tables[-1]["user"][0]]
        run.progress("Reading", 1)
        from pipeline.studies.votes import study

        run.show(study(tables, users=users or [], progress=run.progress))


@app.command(short_help="Show what is rising and fading, or classify a table.")
def trends(
    files: Files = None,
    weeks: Annotated[
        Literal["4", "8"], typer.Option(help="Compare the last week with so many before it.")
    ] = "4",
    series: Annotated[
        str | None, typer.Option(help="In a table of daily values, the column that names each series.")
    ] = None,
    value: Annotated[
        str | None, typer.Option(help="With --series, the column of values. [default: value]")
    ] = None,
    label: Annotated[str | None, typer.Option(help="Classify a table: the column of classes.")] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMNS", help="With --label, columns as a,b,c. [default: all numbers but ids]"
        ),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(help="With --label, the column that is 1 for training rows and 0 for test rows."),
    ] = None,
    kind: OneKind = None,
    communities: Communities = None,
    columns: Columns = None,
    html: Html = None,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Show what is rising and fading or, with --label, classify the rows of a table."""
    from bot.cli.study_run import StudyRun, require_extra
    from bot.forums.naming import community_label

    if (features or split) and not label:
        raise UpdraftError("--features and --split need --label, the column of classes.")
    if value and not series:
        raise UpdraftError("--value needs --series, the column that names each series.")
    if label and series:
        raise UpdraftError("Give --label or --series, not both.")
    if (label or series) and (kind or communities or columns):
        raise UpdraftError(
            "--kind, --community and --column are for posts and comments, not the rows of a table."
        )
    if label or series:
        require_extra()
    with StudyRun(files, html, as_json, config_path, data_dir) as run:
        if (label or series) and len(run.files) != 1:
            raise UpdraftError(f"--label and --series take one table, and there are {len(run.files)} files.")
        records = [] if label or series else run.texts(communities, columns)
        from pipeline.studies import trends

        if label:
            from pipeline.files.tables import read_table
            from pipeline.studies import table_classifier

            table = read_table(run.files[0])
            names = [name for given in features or [] for name in given.split(",") if name.strip()]
            run.show(
                table_classifier.study(table, label=label, features=names, split=split, progress=run.progress)
            )
        elif series:
            from pipeline.files.study_tables import daily_series
            from pipeline.files.tables import read_table

            daily = daily_series(read_table(run.files[0]), run.files[0], series, value or "value")
            run.show(trends.study_series(daily, weeks=int(weeks)))
        else:
            run.show(
                trends.study(
                    records, kind=kind, weeks=int(weeks), display_name=community_label, progress=run.progress
                )
            )


def _threshold(given: str) -> tuple[str, float]:
    from pipeline.files.values import number
    from pipeline.names import community_name

    name, _, score = given.rpartition("=")
    try:
        return name and community_name(name), number(score)
    except ValueError as error:
        raise UpdraftError(f"--threshold: {error}. Write 22, or xxfitness=22.") from None
