import re

import pytest
from msgspec.structs import replace

from pipeline.drafts import draft
from pipeline.evidence import Evidence, evidence_for
from pipeline.items import Item
from pipeline.ledger import items
from pipeline.models.reasons import reasons_for
from pipeline.models.sentences import UNFAMILIAR, Facts, sentence

# How a reader takes a sentence, judged apart from the code that chose it.
GOOD = r"\bwell\b|good pace|take off more|many comments|more comments|more often than most|early|lively|quick"
BAD = r"poorly|slow pace|seldom|few comments|\blate\b|quiet|deep|no comments|not on the first"
OTHER_OUTCOMES = {
    "popular": "voted down|draw|take off",
    "breakout": "voted down|draw",
    "busy": r"voted down|take off|\bwell\b|poorly",
    "buried": r"draw|take off|\bwell\b|poorly",
}


def drafted(engine, title, **fields):
    return draft(engine.ledger, "sandbox", title, now=4e9, **fields)


@pytest.mark.parametrize("outcome", list(OTHER_OUTCOMES))
def test_every_sentence_speaks_of_its_outcome_and_agrees_with_its_arrow(seasoned, month_played, outcome):
    of_comments = {"buried": [True], "busy": [False]}.get(outcome, [True, False])
    forecasts = [f for f in month_played[1][-900::3] if (f.p_buried is not None) in of_comments]
    judged = 0
    for forecast in forecasts:
        found = reasons_for(seasoned.ledger, seasoned.models, forecast, outcome=outcome)
        assert len({reason.cause for reason in found}) == len(found)
        for reason in found:
            assert not re.search(rf"\bnan\b|_|\b1 \w+s\b|{OTHER_OUTCOMES[outcome]}", reason.text)
            assert not re.search(BAD if reason.effect > 0 else GOOD, reason.text)
            judged += bool(re.search(f"{GOOD}|{BAD}", reason.text))
    assert judged > len(forecasts) / 2


def test_a_record_that_opposes_the_effect_is_left_unsaid():
    facts = Facts({"author.count": 9, "author.percentile": -0.2}, {}, "popular", "post")
    assert sentence("author", facts, likelier=False) == "this author's earlier posts did poorly here"
    assert sentence("author", facts, likelier=True) == ""


def test_a_later_forecast_gives_its_votes_and_what_was_known_at_posting(seasoned, month_played):
    forecast = max((f for f in month_played[1] if f.age_s == 3600), key=lambda f: f.p_popular)
    effects = {r.cause: r.effect for r in reasons_for(seasoned.ledger, seasoned.models, forecast)}
    assert effects["votes"] > 0
    assert effects.keys() & {"wording", "author", "site"}


def test_unfamiliar_text_says_so_and_gets_no_credit(seasoned):
    post = drafted(seasoned, "asdf qwer zxcv", url="https://photos.example.org/a.jpg")
    remark, *others = seasoned.explain(post).reasons
    assert (remark.text, remark.effect) == (UNFAMILIAR, 0)
    assert "wording" not in [reason.cause for reason in others]
    assert evidence_for(seasoned, post) == Evidence([], [], [])


def test_planted_words_are_named_on_their_side(seasoned):
    evidence = evidence_for(
        seasoned, drafted(seasoned, "Please fill in my survey about your backyard telescope")
    )
    assert {"backyard", "telescope"} & set(evidence.words_for)
    assert "survey" in evidence.words_against


def test_similar_posts_are_earlier_settled_and_of_the_same_community(seasoned):
    post = items.latest(seasoned.ledger, "sandbox", "post", 200)[-1]
    seasoned.forecast(
        [Item("t3_twin", "reddit", "other", "post", post.created - 60, title=post.title)], post.created
    )
    similar = evidence_for(seasoned, post).similar
    assert len(similar) == 3
    for found in similar:
        assert (found.item.community, found.item.created < post.created) == ("sandbox", True)
        assert found.score == seasoned.ledger.value(
            "SELECT score FROM items WHERE name = ?", [found.item.name]
        )


def test_no_words_outlive_the_retention_period(seasoned):
    post = drafted(seasoned, "I built a backyard telescope from scrap, and it works")
    assert evidence_for(seasoned, post).similar
    seasoned.expire(4e9)
    assert evidence_for(seasoned, post) == Evidence([], [], [])


def test_nothing_is_said_of_a_sensitive_posts_words(seasoned):
    title = "I built a backyard telescope from scrap, and it works"
    ordinary = replace(drafted(seasoned, title), name="t3_ordinary")
    sensitive = replace(ordinary, name="t3_sensitive", body="My father just passed away.")
    seasoned.forecast([ordinary, sensitive], ordinary.created)
    causes = [{reason.cause for reason in seasoned.explain(post).reasons} for post in (ordinary, sensitive)]
    assert ["wording" in found for found in causes] == [True, False]
    assert evidence_for(seasoned, ordinary).words_for
    assert evidence_for(seasoned, sensitive) == Evidence([], [], [])
