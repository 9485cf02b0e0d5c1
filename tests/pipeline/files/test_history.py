import bz2
import csv
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
from datetime import UTC, datetime
from itertools import permutations

import joblib
import polars as pl
import pytest
import xlsxwriter

from pipeline.errors import UpdraftError
from pipeline.files import documents, spreadsheets
from pipeline.files.history import open_history
from pipeline.files.sources import zstd
from pipeline.items import Item, Reading, Record

T = 1_454_263_200  # 2016-01-31 18:00 UTC.
POST = {
    "id": "p1",
    "subreddit": "Tea",
    "created_utc": T,
    "author": "ann",
    "title": 'Oolong, "é" 茶',
    "score": 1234,
}
ITEMS = [
    {"id": "c1", "subreddit": "Tea", "created_utc": T, "author": "bob", "body": "null", "score": -2}
    | {"link_id": "t3_p1", "parent_id": "t3_p1"},
    POST | {"selftext": " a &amp; b\nc", "num_comments": 1, "readings": [{"age_s": 600, "score": 3}]},
    POST | {"id": "007", "subreddit": "coffee", "created_utc": T - 60, "title": "42", "score": 0},
]
RECORDS = [
    Record(Item("t3_007", "reddit", "coffee", "post", T - 60, "ann", "42"), 0),
    Record(
        Item("t3_p1", "reddit", "tea", "post", T, "ann", POST["title"], " a & b\nc"),
        1234,
        1,
        (Reading("t3_p1", 600, 3),),
    ),
    Record(
        Item("t1_c1", "reddit", "tea", "comment", T, "bob", body="null", post="t3_p1", parent="t3_p1"), -2
    ),
]
COLUMNS = list(dict.fromkeys(key for item in ITEMS for key in item))
GRID = [COLUMNS, *([json.dumps(v) if isinstance(v := i.get(c), list) else v for c in COLUMNS] for i in ITEMS)]


def lines(items):
    return "".join(json.dumps(item) + "\n" for item in items).encode()


def listing(items):
    return {"kind": "Listing", "data": {"children": [{"kind": "t3", "data": item} for item in items]}}


def as_csv(grid, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(grid)
    return text.getvalue().encode()


def as_xlsx(grid):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        book.add_worksheet("Notes").write_row(0, 0, ["Exported by hand"])
        sheet = book.add_worksheet("Items")
        for number, cells in enumerate(grid, 2):
            sheet.write_row(number, 0, cells)
    return file.getvalue()


def as_parquet(text=pl.String):
    file = io.BytesIO()
    pl.DataFrame(ITEMS).cast({pl.String: text}).with_columns(pl.from_epoch("created_utc")).write_parquet(file)
    return file.getvalue()


def with_long_window(data):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return packer.compress(data) + packer.flush()


def dated(row):
    return [datetime.fromtimestamp(c, UTC).replace(tzinfo=None) if c in (T, T - 60) else c for c in row]


FILES = {
    "plain.jsonl": lines(ITEMS),
    "RS_2016-01": lines(ITEMS),
    "RS_2016-01.zst": with_long_window(lines(ITEMS)),
    "frames.jsonl.zst": zstd.compress(lines(ITEMS[:1])) + zstd.compress(lines(ITEMS[1:])),
    "a.json.gz": gzip.compress(lines(ITEMS)),
    "a.bz2": bz2.compress(lines(ITEMS)),
    "a.xz": lzma.compress(lines(ITEMS)),
    "marked.jsonl": b"\xef\xbb\xbf" + lines(ITEMS).replace(b"\n", b"\r\n\r\n"),
    "strings.jsonl": lines({k: str(v) if isinstance(v, int) else v for k, v in i.items()} for i in ITEMS),
    "listing.json": json.dumps(listing(ITEMS), indent=2).encode(),
    "tree.json": lines([[listing(ITEMS[1:2]), listing([ITEMS[0] | {"replies": listing(ITEMS[2:])}])]]),
    "jq.json": "\n".join(json.dumps(item, indent=2) for item in ITEMS).encode(),
    "decomposed.jsonl": lines(ITEMS).replace(b"\\u00e9", b"e\\u0301").replace(b"g, ", b"g,\\u00a0"),
    "other_names.jsonl": lines(ITEMS).replace(b"selftext", b"text").replace(b"link_id", b"linkId"),
    "search.json": lines([{"data": ITEMS}]),
    "a.csv": as_csv(GRID),
    "a.tsv.gz": gzip.compress(as_csv(GRID, delimiter="\t")),
    "excel.CSV": b"\xef\xbb\xbf"
    + as_csv(
        [["Export"], [], [c.replace("_", " ").title() for c in COLUMNS], *GRID[1:], [""] * 9], delimiter=";"
    ),
    "unicode.txt": as_csv(GRID, delimiter="\t").decode().encode("utf-16"),
    "powershell.jsonl": lines(ITEMS).decode().encode("utf-16"),
    "wrapped.json": lines([{"query": "tea", "found": {"first": ITEMS[:1], "others": ITEMS[1:]}}]),
    "by_id.json": lines([{item["id"]: item for item in ITEMS}]),
    "by_column.json": lines([{column: [item.get(column) for item in ITEMS] for column in COLUMNS}]),
    "split.json": lines([{"columns": COLUMNS, "index": [0, 1, 2], "data": GRID[1:]}]),
    "a.xlsx": as_xlsx(GRID),
    "dates.xlsx": as_xlsx(map(dated, GRID)),
    "a.parquet": as_parquet(),
    "bytes.parquet": as_parquet(pl.Binary),
    "wide.csv": as_csv([[*COLUMNS, "media"], *([*row, "a,\n" * 50_000] for row in GRID[1:])]),
}


@pytest.fixture
def save(tmp_path):
    def save(name, data):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


def read(*paths, communities=()):
    with open_history(paths, communities) as history:
        assert not history.summary.problems
        return list(history)


@pytest.mark.parametrize("name", FILES)
def test_the_same_items_give_the_same_records_in_every_format(save, name):
    assert read(save(name, FILES[name])) == RECORDS


def test_a_history_describes_itself_and_can_be_read_again(save):
    calls = []
    path = save("a.jsonl", lines(ITEMS))
    with open_history([path], progress=lambda *call: calls.append(call)) as history:
        assert (len(history), history.summary.first, history.summary.last) == (3, T - 60, T)
        assert history.communities == {"coffee": 1, "tea": 2}
        assert list(history) == list(history) == RECORDS
    assert calls[-1] == (path.stat().st_size,) * 2


def test_folders_and_globs_name_their_data_files(save, tmp_path):
    save("in [1]/a.jsonl", lines(ITEMS[:1]))
    save("in [1]/RS_2016-01", lines(ITEMS[1:]))
    save("in [1]/README.md", b"Notes")
    save("in [1]/._a.jsonl", b"\0")
    assert read(tmp_path / "in [1]") == RECORDS
    assert read(tmp_path / "**" / "a.*") == RECORDS[2:]


def test_a_filter_keeps_the_named_subreddits_and_names_an_absent_one(save):
    path = save("a.jsonl", lines(ITEMS))
    assert read(path, communities=["r/TEA"]) == RECORDS[1:]
    with pytest.raises(UpdraftError, match="no items of mate"):
        read(path, communities=["tea", "mate"])


@pytest.mark.parametrize(
    ("copies", "score"),
    [
        ([{"score": 9, "retrieved_on": T + 10**5}, {"score": 7, "retrieved_on": T + 10**6}, {"score": 8}], 7),
        ([{"score": 9, "created_utc": T + 1}, {"score": 7}, {"score": 99, "score_hidden": True}], 9),
        ([{"title": "a"}, {"title": "b"}, {"title": "c"}], 1234),
    ],
)
def test_of_overlapping_copies_the_same_one_is_kept_in_any_order(save, copies, score):
    results = {
        tuple(read(*(save(f"{n}.jsonl", lines([POST | copy])) for n, copy in enumerate(order))))
        for order in permutations(copies)
    }
    ((record,),) = results
    assert record.score == score


@pytest.mark.parametrize(
    "written",
    [
        f"{T}.0",
        f"{T}000",
        "2016-01-31T19:00:00+01:00",
        "2016-01-31 18:00:00 UTC",
        "Sun Jan 31 2016 19:00:00 GMT+0100 (Central European Standard Time)",
        "2016-01-31 13:00 UTC-5",
        "31/01/2016 18:00",
        "1/31/2016 6:00 PM",
        "31.01.2016 18:00",
        "31 Jan 2016 18:00",
        "42400.75",
    ],
)
def test_dates_may_be_epochs_or_text(save, written):
    assert read(save("a.jsonl", lines([POST | {"created_utc": written}])))[0].item.created == T


def test_a_date_and_a_time_may_have_a_column_each(save):
    path = save("a.csv", b"id,subreddit,date,time,title,score\na,tea,2016-01-31,18:00,Hi,2")
    assert read(path)[0].item.created == T


@pytest.mark.parametrize(
    ("header", "post", "comment"),
    [("post_id,comment_id", "p,", "p,c"), ("submission_id,id", "p,t3_p", "p,t1_c")],
)
def test_a_comment_beside_its_posts_title_and_id_is_a_comment_on_that_post(save, header, post, comment):
    text = f"{header},subreddit.name,date,title,comment,upvotes\n"
    text += f"{post},tea,{T},Oolong,,9\n{comment},tea,{T},Oolong,Hi,2"
    assert read(save("a.csv", text.encode())) == [
        Record(Item("t3_p", "reddit", "tea", "post", T, title="Oolong"), 9),
        Record(Item("t1_c", "reddit", "tea", "comment", T, body="Hi", post="t3_p"), 2),
    ]


def test_the_order_of_day_and_month_comes_from_the_file_and_is_never_guessed(save):
    unclear = POST | {"created_utc": "01/02/2016 18:00"}
    clear = POST | {"id": "p2", "created_utc": "31/01/2016 18:00"}
    assert [r.item.created for r in read(save("a.jsonl", lines([unclear, clear])))] == [T, T + 86_400]
    with pytest.raises(UpdraftError, match="day or the month first"):
        read(save("a.jsonl", lines([unclear])))


def test_a_short_year_is_read_in_last_place_and_refused_in_first(save):
    def times(*dates):
        rows = [POST | {"id": f"p{n}", "created_utc": f"{date} 18:00"} for n, date in enumerate(dates)]
        return [record.item.created for record in read(save("a.jsonl", lines(rows)))]

    assert times("31/01/16", "01/02/16") == times("01-31-16", "02-01-16") == [T, T + 86_400]
    with pytest.raises(UpdraftError, match="year first"):
        times("16-01-31", "16-02-01")


@pytest.mark.parametrize("written", ["1234.0", "1,234", "1.234", "1\u00a0234", " 1.234e3 ", "1.234k"])
def test_scores_may_be_written_in_many_ways(save, written):
    path = save("a.csv", as_csv([POST, (POST | {"score": written}).values()]))
    assert read(path)[0].score == 1234


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"id": "x", "sub', "not JSON"),
        (b"7", "not a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"title": "\xe9"}', "not UTF-8"),
        (POST | {"subreddit": None}, "no subreddit"),
        (POST | {"subreddit": "../x"}, "not the name of one community"),
        (POST | {"title": None}, "no title or body"),
        (POST | {"score": "many"}, "score: 'many' is not a number"),
        (POST | {"score": 10**30}, "score"),
        (POST | {"created_utc": 0}, "created_utc: 0 is not a date"),
        (POST | {"created_utc": "31 Jan 2016 18:00 CST"}, "not a date"),
        (POST | {"readings": [{"score": 1}]}, "age_s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_is_counted_and_located(save, line, reason):
    bad = line + b"\n" if isinstance(line, bytes) else lines([line])
    with open_history([save("a.jsonl", lines(ITEMS[:1]) + bad + lines(ITEMS[1:]))]) as history:
        assert list(history) == RECORDS
        assert history.summary.problems.count == 1
        assert "a.jsonl, line 2: " in str(history.summary.problems)
        assert reason in str(history.summary.problems)


def test_an_open_quote_swallows_no_rows(save):
    text = f'id,subreddit,created_utc,title,score\na,tea,{T},"Hi,2\nb,tea,{T},x,y,3\nc,tea,{T},Bye,4\n'
    with open_history([save("a.csv", text.encode())]) as history:
        assert [record.score for record in history] == [2, 4]
        assert [problem.place for problem in history.summary.problems.listed] == ["line 3"]


def test_half_an_emoji_does_not_cost_the_row(save):
    assert read(save("a.jsonl", lines([POST | {"title": "Hi \ud83d"}])))[0].item.title == "Hi ?"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.zst", zstd.compress(lines(ITEMS))[:-5], "cut short"),
        ("a.gz", b"plain", "cannot be read"),
        ("a.xlsx", b"plain", "as a workbook"),
        ("a.parquet", b"plain", "as Parquet"),
        ("a.zip", as_xlsx(GRID), "Unpack it"),
        ("a.parquet.gz", gzip.compress(as_parquet()), "once it is unpacked"),
        ("a.csv", b"id,title\n1,Hi", "no community, no posting time, no score"),
        ("a.csv", b"id,title,Title\n1,a,b", "two columns named 'title'"),
        ("a.csv", b"", "No items"),
        ("a.csv", b"id,subreddit,created_utc,title\na,tea,1.45E+09,Hi", "not a date"),
        ("a.json", b'[\n{"id": 1},\n{"id" 2}]', "line 3: not JSON"),
        ("a.jsonl", lines([POST | {"score": None}]), "no score"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(save, name, data, message):
    with pytest.raises(UpdraftError, match=message):
        read(save(name, data))


@pytest.mark.parametrize(
    ("module", "limit", "name"),
    [
        (documents, "MAX_LINE_LENGTH", "plain.jsonl"),
        (spreadsheets, "MAX_LINE_LENGTH", "a.csv"),
        (spreadsheets, "MAX_WORKBOOK_BYTES", "a.xlsx"),
        (spreadsheets, "MAX_SHEET_CELLS", "a.xlsx"),
    ],
)
def test_input_past_a_limit_is_refused(save, monkeypatch, module, limit, name):
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(UpdraftError, match="over"):
        read(save(name, FILES[name]))


def test_a_killed_reader_leaves_nothing_in_the_temporary_folder(save, tmp_path):
    # Enough text that SQLite's cache spills to disk.
    path = save("a.jsonl", lines(POST | {"id": f"p{n}", "selftext": "tea " * 10_000} for n in range(600)))
    script = "import sys, pipeline.files.history as f; h = f.open_history(sys.argv[1:]); "
    script += "print(flush=True); input()"
    folder = tmp_path / "temporary"
    folder.mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", script, path],
        env=os.environ | {"TMPDIR": str(folder)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as reader:
        assert reader.stdout.readline() == b"\n"
        reader.kill()
    assert not list(folder.iterdir())


def test_a_worker_process_is_sent_one_community(save):
    with open_history([save("a.jsonl", lines(ITEMS))]) as history:
        work = (joblib.delayed(list)(history.of(community)) for community in history.communities)
        assert joblib.Parallel(2)(work) == [RECORDS[:1], RECORDS[1:]]
        assert list(history) == RECORDS


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_format_that_needs_the_extra_says_so(save, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(UpdraftError, match=r"install updraft\[studies\], or save it as CSV"):
        read(save(name, FILES[name]))


def test_json_and_csv_are_read_without_the_extra(save):
    script = (
        "import sys; sys.modules.update(polars=None, fastexcel=None); import pipeline.files.history as f; "
    )
    script += "assert len(f.open_history(sys.argv[1:])) == 3"
    paths = [save(name, FILES[name]) for name in ("plain.jsonl", "listing.json", "a.csv")]
    subprocess.run([sys.executable, "-c", script, *paths], check=True)


@pytest.mark.parametrize("first", [b'{"id": "x",', b'{"id": "x", "media": {', b'ea", "score": 3}'])
@pytest.mark.parametrize("name", ["a.jsonl", "tea_comments"])
def test_a_first_line_cut_short_costs_only_itself(save, first, name):
    with open_history([save(name, first + b"\n" + lines(ITEMS))]) as history:
        assert (list(history), history.summary.problems.count) == (RECORDS, 1)


def test_lines_after_the_sample_read_as_those_in_it(save, monkeypatch):
    odd = [
        POST | {"id": "p2", "title": "Comment", "body": "Hi"},
        ITEMS[0] | {"id": "c2", "parent_id": None},
        ITEMS[0] | {"id": "c3", "parent_id": "c1", "link_id": "p1"},
        POST | {"id": "p3", "comments": [ITEMS[0] | {"id": "c4"}]},
    ]
    path = save("a.jsonl", lines([ITEMS[2], *ITEMS[:2], *odd]))
    in_sample = read(path)
    monkeypatch.setattr("pipeline.files.reader.SAMPLE_ROWS", 1)
    assert read(path) == in_sample
    assert len(in_sample) == 8
