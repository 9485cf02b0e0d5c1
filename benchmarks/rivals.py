"""The alternatives, each written as its users would write it. Each returns the seconds that it took.

    python -m benchmarks.rivals FILE...

That runs River's delayed progressive validation of the files, as a process to time beside `updraft replay`.
"""

import json
import time
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from statistics import quantiles
from typing import Any

import typer

from pipeline.clock import DAY
from pipeline.files.history import open_history
from pipeline.items import Record


def _text(record: Record) -> str:
    return f"{record.item.title} {record.item.body}"


def _bar(records: Iterable[Record]) -> float:
    return quantiles([record.score or 0 for record in records])[-1]


def _svm(past: Sequence[Record]) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import SGDClassifier
    from sklearn.pipeline import make_pipeline

    bar = _bar(past)
    model = make_pipeline(TfidfVectorizer(), SGDClassifier(random_state=0))
    return model.fit(map(_text, past), [(record.score or 0) > bar for record in past])


def _river() -> Any:
    from river import feature_extraction, linear_model

    return feature_extraction.TFIDF(on="text") | linear_model.LogisticRegression()


def usual_bot(past: Sequence[Record], backlog: Sequence[Record], redis_url: str) -> float:
    """One item at a time: read it from a Redis stream, predict with a TF-IDF SVM, store, acknowledge."""
    from redis import Redis

    model = _svm(past)
    with Redis.from_url(redis_url) as redis:
        redis.xgroup_create("usual", "bot", mkstream=True)
        for record in backlog:
            redis.xadd("usual", {"item": json.dumps({"name": record.item.name, "text": _text(record)})})
        began = time.perf_counter()
        while reply := redis.xreadgroup("bot", "one", {"usual": ">"}, count=1):
            entry, fields = reply[0][1][0]
            item = json.loads(fields[b"item"])
            redis.hset("usual:forecasts", item["name"], float(model.decision_function([item["text"]])[0]))
            redis.xack("usual", "bot", entry)
        return time.perf_counter() - began


def river_online(past: Sequence[Record], backlog: Sequence[Record]) -> float:
    """River's TF-IDF and logistic regression, predicting and learning, with no queue or storage."""
    model, bar, began = _river(), _bar(past), time.perf_counter()
    for record in backlog:
        features = {"text": _text(record)}
        model.predict_proba_one(features)
        model.learn_one(features, (record.score or 0) > bar)
    return time.perf_counter() - began


def batched_svm(past: Sequence[Record], backlog: Sequence[Record]) -> float:
    """scikit-learn's TF-IDF SVM on the whole backlog at once, with no queue or storage."""
    model, began = _svm(past), time.perf_counter()
    model.decision_function([_text(record) for record in backlog])
    return time.perf_counter() - began


def validate_with_river(files: list[Path]) -> None:
    from river import evaluate, metrics

    with open_history(files) as history:
        bar = _bar(islice(history, 1000))
        stream = (({"text": _text(r), "at": r.item.created}, (r.score or 0) > bar) for r in history)
        typer.echo(evaluate.progressive_val_score(stream, _river(), metrics.ROCAUC(), moment="at", delay=DAY))


if __name__ == "__main__":
    typer.run(validate_with_river)
