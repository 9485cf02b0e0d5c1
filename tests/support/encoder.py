"""The real sentence encoder, and titles that the guard should withhold."""

import csv
from pathlib import Path

import pytest

from pipeline.encoder import load_encoder
from pipeline.items import Item

ENCODER = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="session")
def encoder():
    return load_encoder(ENCODER)


def post(title, body="", **fields):
    return Item("t3_a", "reddit", "club", "post", 0, title=title, body=body, **fields)


def sensitive_titles():
    """Rows of subject, wording and title. They are made up and model-labelled.

    They were written apart from the guard's words and examples. Never adjust the guard to a title here,
    or they stop measuring how it does on posts that it has not seen.
    """
    with Path(__file__).with_name("sensitive_titles.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))
