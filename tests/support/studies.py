"""Generated tables with planted structure, for the studies."""

from random import Random

import polars as pl

from pipeline.clock import DAY
from pipeline.generated import START
from pipeline.items import Item, Record

FILLER = (  # noqa: SIM905 (prose)
    "garden window table paper river music winter coffee letter street market kitchen morning picture "
    "friend school doctor travel summer mountain bridge animal season weather evening village"
).split()


def sentence(random, *planted, size=6):
    return " ".join(["I think that the", *planted, "and the", *random.sample(FILLER, size)])


def texts(rows):
    """Records, from dicts of the fields that matter. A row with a title is a post."""
    records = []
    for n, row in enumerate(rows):
        usual = {"name": f"item{n}", "forum": "reddit", "community": "club", "created": START + n, "score": 1}
        fields = usual | {"kind": "post" if "title" in row else "comment"} | row
        score = fields.pop("score")
        records.append(Record(Item(**fields), score))
    return records


def shuffled(rows, seed=0):
    """The same rows with their scores dealt out at random."""
    rows = list(rows)
    scores = Random(seed).sample([row["score"] for row in rows], len(rows))
    return [row | {"score": score} for row, score in zip(rows, scores, strict=True)]


def posts(count=200, community="club", good="telescope", bad="survey"):
    """Every fourth post names the good thing and scores 50."""
    random = Random(0)
    return [
        {
            "community": community,
            "title": f"My {bad if n % 4 else good}",
            "body": sentence(random, size=16),
            "score": random.randint(2, 9) if n % 4 else 50,
        }
        for n in range(count)
    ]


def shifting_posts(days=40):
    """In the last week, comets.example takes the place of moons.example."""
    random = Random(0)
    return [
        {
            "title": sentence(random, subject, size=2),
            "domain": f"{subject}.example",
            "flair": subject,
            "created": START + (day + n / 12) * DAY,
        }
        for day in range(days)
        for n, subject in enumerate(["planets"] * 6 + ["comets" if day >= days - 7 else "moons"] * 6)
    ]


def votes(users=120, subreddits=8, posts_each=12, planted=True):
    """Two camps of users. Each likes the subreddits of its own parity nine times in ten, and visits five."""
    random = Random(0)
    rows = [
        (f"user{user}", f"p{place}x{post}", f"place{place}", 1 if random.random() < liking else -1)
        for user in range(users)
        for place in random.sample(range(subreddits), 5)
        for liking in [(0.9 if user % 2 == place % 2 else 0.1) if planted else 0.5]
        for post in random.sample(range(posts_each), 5)
    ]
    return pl.DataFrame(rows, ["user", "post", "subreddit", "vote"], orient="row")
