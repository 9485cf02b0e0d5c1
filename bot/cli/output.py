"""Writing the files that commands are asked to make, without harming any other."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pipeline.errors import UpdraftError
from pipeline.ledger.connection import FILE_NAME


def check_output(path: Path, data_dir: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Raise UpdraftError if writing to `path` would replace an input or anything in a data directory.

    The config and `.env` of the working directory always count as inputs. Links are followed.
    """
    target = path.resolve()
    if target.name.startswith(FILE_NAME):  # Also its log, and the ledger of another data directory.
        raise UpdraftError(f"{path} is named like a ledger, so it will not be written. Choose another name.")
    if not target.is_file():
        return
    protected = [Path("config.toml"), Path(".env"), data_dir / FILE_NAME, *filter(None, inputs)]
    if any(other.exists() and target.samefile(other) for other in protected):
        raise UpdraftError(f"That would overwrite {path}, which is one of the inputs. Choose another file.")
    if target.is_relative_to(data_dir.resolve()):
        raise UpdraftError(f"That would overwrite {path} in the data directory. Choose another file.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file to write. An earlier one stays whole until the block ends without an error.

    A pipe or device is written directly.
    """
    target = path.resolve()
    is_stream = path.exists() and not path.is_file()
    draft = path if is_stream else target.with_name(f".{target.name}.part")
    try:
        file = draft.open("wb")
    except OSError as error:
        raise UpdraftError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        with file:
            yield file
        if not is_stream:
            draft.replace(target)
    finally:
        if not is_stream:
            draft.unlink(missing_ok=True)
