from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

from pipeline.encoder import EncoderError, load_encoder
from tests.support.encoder import ENCODER, post


@pytest.fixture
def downloaded(encoder):
    return Path(try_to_load_from_cache(ENCODER, "tokenizer.json")).parent


def test_texts_with_one_meaning_are_nearer_than_texts_with_one_word_in_common(encoder):
    bike, bicycle, tea = encoder.encode(["My bike was stolen", "A thief took my bicycle", "My tea was cold"])
    assert bike @ bicycle > 0.7 > 0.4 > bike @ tea


def test_a_vector_is_the_same_whatever_is_encoded_with_it(encoder):
    texts = [f"Day {n}: " + "a longer title " * (n % 9) for n in range(40)]
    assert (encoder.encode(texts) == np.vstack([encoder.encode([text]) for text in texts])).all()


def test_any_text_gets_a_unit_vector(encoder):
    vectors = encoder.encode_posts([post(""), post("\ud83d half an emoji"), post("x" * 300, "y " * 500_000)])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 1])
    assert encoder.encode([]).shape == (0, encoder.dimensions)


def test_a_folder_gives_the_same_encoder_as_the_hub(encoder, downloaded):
    assert load_encoder(str(downloaded)).fingerprint == encoder.fingerprint


def test_a_model_that_was_downloaded_loads_without_the_network(encoder, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: pytest.fail("It asked the hub."))
    assert load_encoder.__wrapped__(ENCODER).fingerprint == encoder.fingerprint


def test_a_folder_that_is_missing_empty_or_damaged_is_named_and_can_be_mended(tmp_path, downloaded):
    folder = tmp_path / "encoder"
    with pytest.raises(EncoderError, match="no such folder"):
        load_encoder(str(folder))
    folder.mkdir()
    with pytest.raises(EncoderError, match="it has none of"):
        load_encoder(str(folder))
    (folder / "tokenizer.json").symlink_to(downloaded / "tokenizer.json")
    (folder / "model.onnx").write_text("not a model")
    with pytest.raises(EncoderError, match=f"Cannot load the sentence encoder '{folder}'"):
        load_encoder(str(folder))
    (folder / "onnx").symlink_to(downloaded / "onnx")
    assert load_encoder(str(folder)).dimensions == 384
