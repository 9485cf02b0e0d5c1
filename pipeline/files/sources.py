"""Finding files and opening them, compressed or not."""

import bz2
import glob
import gzip
import importlib.util
import io
import lzma
import math
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pipeline.errors import UpdraftError
from pipeline.files.problems import Problems

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MB = 2**20
MAX_LINE_LENGTH = 32 * MB
HEAD_BYTES = 8 * MB  # The start of a file, from which its encoding is told.
MAX_BAD_ROWS = 100_000
FORMATS = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    ".xlsx": "xlsx",
    ".parquet": "parquet",
}
DECOMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".zst": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


Row = tuple[str, dict[str, object]]  # A place in a file, such as "line 12", and the cells there by column.


class TextFile(NamedTuple):
    head: str  # The first lines, which `stream` will give too.
    stream: io.TextIOWrapper


class Source:
    """One file, with the rows of it that could not be read and any warnings about it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems = Problems()
        self.warnings: list[str] = []
        self.day_first: tuple[bool, ...] = ()  # Each way that it may write dates, once that is known.
        self.done = 0.0  # The share of the file read so far, where there is no stream to ask.
        self._file: BinaryIO | None = None
        inner = path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path
        self.format = FORMATS.get(inner.suffix.lower())
        if inner != path and self.format in ("xlsx", "parquet"):
            raise UpdraftError(f"{path} can be read only once it is unpacked.")

    def reject(self, place: str, reason: object) -> None:
        self.problems.add(self.path, place, reason)
        if self.problems.count > MAX_BAD_ROWS:
            raise UpdraftError(f"Gave up on {self.path}: {self.problems}")

    def warn(self, sentence: str) -> None:
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    def require_modules(self, *names: str) -> None:
        """Raise UpdraftError unless these optional modules, which the file's format needs, are installed."""
        if not all(map(importlib.util.find_spec, names)):
            raise UpdraftError(f"To read {self.path}, install updraft[studies], or save it as CSV.")

    def bytes_read(self) -> int:
        return self._file.tell() if self._file else int(self.done * self.path.stat().st_size)

    @contextmanager
    def open(self) -> Iterator[TextFile]:
        """Open the file as text. Raise UpdraftError, also within the block, if it cannot be read."""
        decompress = DECOMPRESSORS.get(self.path.suffix.lower())
        try:
            with self.path.open("rb") as file:
                self._file = file
                yield _decoded(io.BufferedReader(decompress(file) if decompress else file, HEAD_BYTES))
        except UnicodeError as error:
            fix = "Save it again as UTF-8" if self.format else "Unpack it, or save it as .csv or .xlsx"
            raise UpdraftError(f"{self.path} is not UTF-8 text. {fix}.") from error
        except EOFError as error:
            raise UpdraftError(f"{self.path} is cut short. Download or copy it again.") from error
        except (OSError, zstd.ZstdError, lzma.LZMAError, zlib.error) as error:
            raise UpdraftError(f"{self.path} cannot be read: {error}") from error
        finally:
            self._file, self.done = None, 1.0


def _decoded(stream: io.BufferedReader) -> TextFile:
    import charset_normalizer

    head = stream.peek()
    is_json = head[:MB].lstrip().startswith((b"[", b"{"))  # It is always Unicode, so less of it will do.
    size = MB if is_json else HEAD_BYTES
    if len(head) >= size:
        end = head.rfind(b"\n", 0, size)
        head = head[: end + end % 2] if end > 0 else head[:size]  # Whole characters, in UTF-16 too.
    encodings = ["utf_8", "utf_16", *([] if is_json else ["cp1252"])]
    # The first that decodes wins. The library's own ranking takes some UTF-8 for Windows-1252.
    fits = charset_normalizer.from_bytes(head, cp_isolation=encodings, threshold=math.inf)
    encoding = min((fit.encoding for fit in fits), key=encodings.index, default="utf_8")
    encoding = encoding.replace("utf_8", "utf_8_sig")
    return TextFile(head[:MB].decode(encoding, errors="replace"), io.TextIOWrapper(stream, encoding))


def find_files(paths: Sequence[Path]) -> list[Path]:
    """Return the files that some paths, folders and globs name, each once and in a fixed order."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        # Path.glob takes no absolute pattern.
        matches = [path] if path.exists() else map(Path, glob.glob(str(path.expanduser()), recursive=True))  # noqa: PTH207
        files = [file for match in matches for file in (_data_files(match) if match.is_dir() else [match])]
        if not files:
            raise UpdraftError(f"{path} holds no data files." if path.is_dir() else f"{path}: no such file.")
        for file in files:
            if not file.is_file():
                raise UpdraftError(f"{file} is not a regular file. Save the data to a file first.")
            found[file.resolve()] = file
    return [found[key] for key in sorted(found)]


def _data_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        # Unpacked dumps are named like RC_2016-01 or xkcd_comments.
        dump = not path.suffix and (
            path.name[:3] in ("RC_", "RS_") or path.name.endswith(("_comments", "_submissions"))
        )
        if path.is_file() and not hidden and (dump or path.suffix.lower() in FORMATS | DECOMPRESSORS):
            yield path
