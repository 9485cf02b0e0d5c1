"""The thesis's six models: three ways to represent a text, by two classifiers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import MultinomialNB

from pipeline.arrays import Array
from pipeline.studies.corpus import Corpus, Split
from pipeline.studies.result import Progress, Row, track
from pipeline.studies.texts import SEED, Vocabulary
from pipeline.studies.topics import TopicModel

TOPIC_COUNTS = (10, 25, 50, 100)
ALPHAS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)

Represent = Callable[[csr_array], Any]  # From counts of words to a classifier's input.


@dataclass
class TunedModel:
    name: str
    setting: str
    validation_accuracy: float
    classifier: Any
    represent: Represent
    topics: TopicModel | None


class Baselines:
    """The six models, each fitted to the training part with the setting that validated best."""

    def __init__(self, corpus: Corpus, progress: Progress, stage: str) -> None:
        self._corpus, self._vocabulary = corpus, Vocabulary(corpus.train.documents, minimum=3)
        self._train = self._vocabulary.count(corpus.train.documents)
        self._validation = self._vocabulary.count(corpus.validation.documents)
        self.models: dict[str, TunedModel] = {}
        self._tune("bow", csr_array)
        self._tune("tfidf", TfidfTransformer().fit(self._train).transform)
        for count in track(progress, stage, TOPIC_COUNTS):
            topics = TopicModel(self._train, count)
            self._tune("lda", topics.mixtures, topics, f"{count} topics")

    def predict(self, model: TunedModel, part: Split) -> Array:
        predicted: Array = model.classifier.predict(model.represent(self._vocabulary.count(part.documents)))
        return predicted

    def top_words(self) -> dict[str, list[str]]:
        """Return the words with most TF-IDF weight in each class, and those that differ most."""
        weights, popular = TfidfTransformer().fit_transform(self._train), self._corpus.train.popular
        low, high = (np.asarray(weights[rows].mean(axis=0)).ravel() for rows in (~popular, popular))
        rankings = {
            "popular": high,
            "unpopular": low,
            "more when popular": high - low,
            "more when unpopular": low - high,
        }
        names = self._vocabulary.words
        return {posts: names[np.argsort(-by)[:15]].tolist() for posts, by in rankings.items()}

    def topics(self) -> list[Row]:
        """Return the better LDA model's topics, with each one's size and its popular share."""
        _, _, model = max((m.validation_accuracy, m.name, m.topics) for m in self.models.values() if m.topics)
        shares, top = model.mixtures(self._train), model.top_words(self._vocabulary.words, 8)
        sizes, liked = (
            shares.mean(axis=0),
            shares[self._corpus.train.popular].sum(axis=0) / shares.sum(axis=0),
        )
        return [
            {"words": top[t], "share": float(sizes[t]), "popular": float(liked[t])}
            for t in np.argsort(-sizes)
        ]

    def _tune(
        self, features: str, represent: Represent, topics: TopicModel | None = None, size: str = ""
    ) -> None:
        inputs, held_out = represent(self._train), represent(self._validation)
        classifiers = [("nb", "", MultinomialNB(alpha=1))] + [
            ("svm", f"alpha {alpha:g}", SGDClassifier(alpha=alpha, max_iter=30, tol=None, random_state=SEED))
            for alpha in ALPHAS
        ]
        for method, strength, classifier in classifiers:
            classifier.fit(inputs, self._corpus.train.popular)
            accuracy = float(classifier.score(held_out, self._corpus.validation.popular))
            name, setting = f"{features}+{method}", ", ".join(filter(None, [size, strength]))
            if name not in self.models or accuracy > self.models[name].validation_accuracy:
                self.models[name] = TunedModel(name, setting, accuracy, classifier, represent, topics)
