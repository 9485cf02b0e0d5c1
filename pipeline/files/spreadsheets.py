"""CSV and spreadsheets: finding the separator and the header, and naming each row's cells."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import median_high

from pipeline.errors import UpdraftError
from pipeline.files.columns import matches
from pipeline.files.sources import MAX_LINE_LENGTH, MB, Row, Source, TextFile
from pipeline.files.values import any_moment, column_name, whole_number

MAX_WORKBOOK_BYTES = 256 * MB  # Unpacked.
MAX_SHEET_CELLS = 20_000_000
HEADER_WITHIN_ROWS = 50
# A cell of a sheet that has content, with its column and row. Empty cells end in "/>".
FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\b[^>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^>]*(?<!/)>""")
LETTER_OR_DIGIT = re.compile(r"[^\W_]")
COLUMNS_WITHOUT_HEADER = ["author", "body", "created_utc", "score"]

Line = tuple[str, Sequence[str]]  # A place in the file, and the cells there.

# A post's media or crosspost column can pass the default limit of 128 KB.
csv.field_size_limit(MAX_LINE_LENGTH)


def csv_rows(source: Source, file: TextFile) -> Iterator[Row]:
    lines = _text_lines(source, file)
    head = list(islice(lines, 200))

    def fit(separator: str) -> tuple[int, int, int]:
        """Rank a separator by known column names, then by rows of one width, then by that width."""
        sample = [cells for _, cells in _split(head, separator) if len(cells) > 1] or [[]]
        ((width, count),) = Counter(map(len, sample)).most_common(1)
        return max(map(_count_known, sample)), count, width

    separator = max(",\t;|", key=fit)
    # Spaces after separators are padding if the header has them, and otherwise part of the text.
    _, header = _header(list(_split(head, separator)))
    padded = any(cell.startswith(" ") for cell in header)
    return _named(source, _split(chain(head, lines), separator, padded=padded))


def xlsx_rows(source: Source) -> Iterator[Row]:
    """Yield the rows of every sheet of items or, if there is none, of the longest sheet."""
    source.require_modules("fastexcel", "polars")
    import fastexcel

    try:
        _check_workbook(source)
        book = fastexcel.read_excel(source.path)
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            .to_polars()
            .fill_null("")
            for name in book.sheet_names
        }
    except zipfile.BadZipFile as error:
        raise UpdraftError(
            f"{source.path} cannot be read as a workbook: it is empty, cut short or in another format."
        ) from error
    except (fastexcel.FastExcelError, OSError) as error:
        raise UpdraftError(f"{source.path} cannot be read as a workbook: {error}") from error
    chosen = [
        name
        for name, sheet in sheets.items()
        if any(
            _count_known(cells) > 1 or _is_bare_comment(cells)
            for cells in sheet.head(HEADER_WITHIN_ROWS).rows()
        )
    ]
    for name in chosen or [max(sheets, key=lambda name: sheets[name].height)]:
        numbered = enumerate(sheets[name].iter_rows(), 1)
        yield from _named(source, ((f"sheet {name!r}, row {number}", cells) for number, cells in numbered))


def _check_workbook(source: Source) -> None:
    with zipfile.ZipFile(source.path) as book:
        if sum(part.file_size for part in book.infolist()) > MAX_WORKBOOK_BYTES:
            raise UpdraftError(
                f"{source.path} unpacks to over {MAX_WORKBOOK_BYTES // MB} MB. Save it as CSV."
            )
        if any(_count_cells(book.read(name)) > MAX_SHEET_CELLS for name in book.namelist()):
            raise UpdraftError(
                f"{source.path} has a sheet of over {MAX_SHEET_CELLS:,} cells, counting the empty ones "
                "up to its last. Delete any stray cell far from the rest, or save it as CSV."
            )


def _count_cells(sheet: bytes) -> int:
    """Return the number of cells from A1 to the last filled row and column. The reader allocates them all.

    The size that a sheet states is optional, and may be wrong.
    """
    columns, rows = {b""}, 0
    for cell in FILLED_CELL.finditer(sheet):
        columns.add(cell[1])
        rows = max(rows, int(cell[2]))
    last = max(columns, key=lambda letters: (len(letters), letters))
    return rows * sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(last)))


def _text_lines(source: Source, file: TextFile) -> Iterator[str]:
    while line := file.stream.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise UpdraftError(f"{source.path} has a line of over {MAX_LINE_LENGTH // MB} MB.")
        yield line


def _split(lines: Iterable[str], separator: str, *, padded: bool = False) -> Iterator[Line]:
    taken: list[str] = []

    def take(line: str) -> str:
        taken.append(line)
        return line

    reader = csv.reader(map(take, lines), delimiter=separator, skipinitialspace=padded, strict=True)
    while True:
        start = reader.line_num + 1
        try:
            yield f"line {start}", next(reader)
        except StopIteration:
            return
        except csv.Error:
            # The quote was part of the text, as is usual in TSV. It must not swallow the lines after it.
            for number, line in enumerate(taken, start):
                yield f"line {number}", line.rstrip("\n").split(separator)
        taken.clear()


def _named(source: Source, lines: Iterable[Line]) -> Iterator[Row]:
    lines = (line for line in lines if any(map(LETTER_OR_DIGIT.search, line[1])))  # Not gaps or ruled lines.
    head = list(islice(lines, HEADER_WITHIN_ROWS))
    start, header = _header(head)
    names = [column_name(cell) for cell in header]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise UpdraftError(f"{source.path} has two columns named {twice[0]!r}. Rename or remove one.")
    width = max((index for index, name in enumerate(names, 1) if name), default=0)
    for place, cells in chain(head[start:], lines):
        if len(cells) != len(names) and (len(cells) < width or any(map(str.strip, cells[len(names) :]))):
            source.reject(place, f"{len(cells)} cells, where the header has {width}")
        elif cells != header:  # Files joined end to end repeat it.
            row: dict[str, object] = dict(zip(names, cells, strict=False))
            row.pop("", None)
            yield place, row


def _header(head: Sequence[Line]) -> tuple[int, Sequence[str]]:
    """Return where the data starts, and the column names. Titles and notes may stand above them."""
    rows = [cells for _, cells in head] or [[]]
    best = max(rows, key=_count_known)
    if _count_known(best) > 1:
        return rows.index(best) + 1, best
    filled = [sum(bool(cell.strip()) for cell in cells[1:]) for cells in rows]  # An index column has no name.
    first = next(index for index, count in enumerate(filled) if count >= median_high(filled))
    if _is_bare_comment(rows[first]):
        return next(
            index for index, cells in enumerate(rows) if _is_bare_comment(cells)
        ), COLUMNS_WITHOUT_HEADER
    return first + 1, rows[first]


def _count_known(cells: Sequence[str]) -> int:
    """Return how many different cells are the names of known columns."""
    names = {column_name(cell) for cell in cells if len(cell) < 40}
    return sum(bool(matches(name)) or name == "vote" for name in names)


def _is_bare_comment(cells: Sequence[str]) -> bool:
    try:
        _author, _body, created, score = cells
        any_moment(created)
        whole_number(score)
    except ValueError:
        return False
    return True
