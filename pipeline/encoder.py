"""A pretrained sentence encoder, run on the CPU: texts with a similar meaning get similar vectors.

A vector can give its text away, so it must be kept no longer than the text. Nothing is cached here.
The libraries are imported on first use, because many commands never need them.
"""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import UpdraftError
from pipeline.items import Item

Vectors = NDArray[np.float32]  # A row for each text, of length 1, so that a dot product is a cosine.

TOKENIZER_FILE = "tokenizer.json"
# In order of preference. The 8-bit MiniLM takes half the time and a quarter of the memory of the
# 32-bit one, and their vectors have a mean cosine of 0.99.
WEIGHTS_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
MAX_TOKENS = 32  # A title and the start of its text. Encoding time is proportional to the tokens read.
MAX_CHARACTERS = 12 * MAX_TOKENS  # Spares the tokenizer text that would be cut off anyway.
MAX_THREADS = 4
TEXTS_PER_THREAD = 8  # With fewer, starting a thread costs more than it saves.


class EncoderError(UpdraftError):
    """The encoder cannot be fetched or loaded."""


class Encoder:
    """Turns texts into vectors. It may be used from several threads at once."""

    def __init__(self, tokenizer_file: Path, weights_file: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Otherwise ONNX Runtime reports its use to Microsoft.
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(str(tokenizer_file))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Texts are short, so threads do better with a text each.
        options.log_severity_level = 3  # Errors only.
        self._session = onnxruntime.InferenceSession(weights_file, options, ["CPUExecutionProvider"])
        self._input_names = [spec.name for spec in self._session.get_inputs()]

        with weights_file.open("rb") as weights:
            # Whatever was learned from vectors is valid only for an encoder with the same fingerprint.
            self.fingerprint = hashlib.file_digest(weights, "sha256").hexdigest()[:16]
        self.dimensions = len(self._encode_one("A test"))

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return a vector for each text. It does not depend on which other texts are given."""
        distinct = list(dict.fromkeys(texts))
        threads = min(len(distinct) // TEXTS_PER_THREAD, os.cpu_count() or 1, MAX_THREADS)
        if threads > 1:
            with ThreadPoolExecutor(threads, "encoder") as pool:
                encoded = list(pool.map(self._encode_one, distinct))
        else:
            encoded = [self._encode_one(text) for text in distinct]
        vector_of = dict(zip(distinct, encoded, strict=True))
        return np.array([vector_of[text] for text in texts], np.float32).reshape(-1, self.dimensions)

    def encode_posts(self, posts: Sequence[Item]) -> Vectors:
        """Return a vector for each post's title and the start of its text."""
        return self.encode([f"{post.title}\n{post.body[:MAX_CHARACTERS]}" for post in posts])

    def _encode_one(self, text: str) -> Vectors:
        # An 8-bit model scales its activations by the largest in the batch, so a batch would let one
        # text change another's vector. Batches were only 5 to 13% faster.
        valid = text[:MAX_CHARACTERS].encode(errors="replace").decode()  # JSON can carry half a character.
        ids = np.array([self._tokenizer.encode(valid).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        token_vectors = self._session.run(None, {name: inputs[name] for name in self._input_names})[0][0]
        mean = token_vectors.mean(axis=0)
        vector: Vectors = mean / np.linalg.norm(mean)
        return vector


@cache
def load_encoder(source: str) -> Encoder:
    """Return the encoder in a folder, or the one with this name on the Hugging Face hub.

    A hub's files are downloaded once, so only the first call on a machine uses the network.
    Raises EncoderError if the encoder cannot be loaded. A later call tries again.
    """
    try:
        folder = Path(source).expanduser()
        if not folder.is_dir():
            folder = _hub_folder(source)
        weights = _weights_in(folder)
        if weights is None:
            raise FileNotFoundError(f"it has none of {', '.join(WEIGHTS_FILES)}")
        return Encoder(folder / TOKENIZER_FILE, weights)
    except Exception as error:  # The three libraries' errors have no closer base class.
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise EncoderError(f"Cannot load the sentence encoder {source!r}: {cause}.") from error


def _weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in WEIGHTS_FILES if (folder / name).is_file()), None)


def _hub_folder(repository: str) -> Path:
    """Return the folder in the hub's cache that holds a model, downloading its files if need be."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError, RemoteEntryNotFoundError

    try:
        cached = try_to_load_from_cache(repository, TOKENIZER_FILE)
        if isinstance(cached, str) and _weights_in(Path(cached).parent):
            return Path(cached).parent
        folder = Path(hf_hub_download(repository, TOKENIZER_FILE)).parent
    except HFValidationError:
        raise FileNotFoundError("there is no such folder, and it is not the name of a hub's model") from None
    for name in WEIGHTS_FILES:
        with suppress(RemoteEntryNotFoundError):
            hf_hub_download(repository, name)
            break
    return folder
