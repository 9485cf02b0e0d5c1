import pytest
import xlsxwriter

from pipeline.errors import UpdraftError
from pipeline.files.tables import read_table
from pipeline.files.texts import read_texts

T = 1_454_263_200


def saved(path, text):
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", 'page\trating\tnum_views\n"Al" Day\tTop\t1234.5\nTea\tNone\t\n'),
        ("a.csv", 'Ratings\n\nPage;Rating;Num Views\n"""Al"" Day";Top;1.234,5\nTea;None;n/a\n;;\n'),
        ("a.csv", ',page,rating,num_views\n0,"""Al"" Day",Top,"1,234.5"\n1,Tea,None,\n'),
        (
            "a.jsonl",
            '{"page": "\\"Al\\" Day", "rating": "Top", "num_views": 1234.5}\n'
            '{"page": "Tea", "rating": "None"}',
        ),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name, text):
    assert read_table(saved(tmp_path / name, text)).to_dict(as_series=False) == {
        "page": ['"Al" Day', "Tea"],
        "rating": ["Top", "None"],
        "num_views": [1234.5, None],
    }


def test_a_class_takes_its_commonest_spelling(tmp_path):
    path = saved(tmp_path / "a.csv", "rating,n\nTop,1\ntop.,2\nTop,3\nLow,4\n,5")
    assert read_table(path)["rating"].to_list() == ["Top", "Top", "Top", "Low", None]


def test_names_in_a_votes_table_stay_text(tmp_path):
    path = saved(tmp_path / "votes.csv", "user, post, subreddit, vote\n007, 1e5, tea, -1\n")
    assert read_table(path).rows() == [("007", "1e5", "tea", -1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3\n4,5", "line 3: 1 cells"),
        ("a;b\nx;1,234", "line 2: b: '1,234' may have decimals or thousands"),
        ("a,b\nx,1\nTotal,7", "line 3: a row of totals"),
        ("a,b\n" + "x,1\n" * 20 + "x,#REF!", "line 22: b: '#REF!' is not a number"),
        ("a,created_utc\nx,soon", "line 2: created_utc: 'soon' is not a date"),
        ("a,b\n", "no rows"),
    ],
)
def test_a_flaw_in_a_table_is_located(tmp_path, text, message):
    with pytest.raises(UpdraftError, match=message):
        read_table(saved(tmp_path / "a.csv", text))


@pytest.mark.parametrize("header", [[], [["Author", "Body", "Created UTC", "Score"]]])
def test_a_workbook_of_comments_needs_no_header_id_or_subreddit(tmp_path, header):
    path = tmp_path / "Covid comments.xlsx"
    rows = [("ann", "Stay in", T, 300), ("[deleted]", "Stay in", T + 1, -4)]
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate(header + rows):
            sheet.write_row(number, 0, cells)
    assert read_table(path).select("author", "body", "created_utc", "score").rows() == rows
    assert [
        (r.item.kind, r.item.community, r.item.author, r.item.created, r.score)
        for r in read_texts([path]).records
    ] == [
        ("comment", "covid_comments", "ann", T, 300),
        ("comment", "covid_comments", "", T + 1, -4),
    ]


def test_loose_texts_keep_extra_columns_and_count_bad_rows(tmp_path):
    saved(tmp_path / "a.csv", "id,text,score,Modifier\n1,Ha,5,Funny\n2,Hm,lots,Troll\n3,[removed],1,\n")
    saved(tmp_path / "b.csv", "id,text,score,Modifier\n1,So,1,None\n")
    records, extra, summary = read_texts([tmp_path], extra=["modifier", "absent"])
    assert [(r.item.body, r.score, r.item.created, extra["modifier"].get(r.item.name)) for r in records] == [
        ("Ha", 5, 0, "Funny"),
        ("", None, 0, None),
        ("So", 1, 0, "None"),
    ]
    assert "absent" not in extra
    assert [problem.place for problem in summary.problems.listed] == ["line 3"]


def test_points_that_may_mark_thousands_are_refused(tmp_path):
    (tmp_path / "links.csv").write_text("page;links\nComet;652\nMoon;1.371\n")
    with pytest.raises(UpdraftError, match=r"line 3: links: '1\.371' may have decimals or thousands"):
        read_table(tmp_path / "links.csv")


def test_a_row_of_totals_is_not_a_text(tmp_path):
    (tmp_path / "tea.csv").write_text("author,body,score\nann,Green,2\nbob,Black,3\nTotal,,5\n")
    records, _, summary = read_texts([tmp_path / "tea.csv"])
    assert ([record.score for record in records], summary.problems.listed[0].reason) == ([2, 3], "no text")


def test_a_post_with_an_empty_title_keeps_its_text(tmp_path):
    path = saved(tmp_path / "tea.jsonl", '{"title": "", "selftext": "Green", "score": 2}')
    assert [record.item.body for record in read_texts([path]).records] == ["Green"]


@pytest.mark.parametrize(
    ("share", "scores"), [("0.5", [1.371, 2.25]), ("0,5", [1371, 2250]), ("1", [1371, 2250])]
)
def test_a_score_follows_the_tables_decimal_mark_and_is_otherwise_whole(tmp_path, share, scores):
    path = saved(tmp_path / "a.csv", f"score;share\n1.371;{share}\n2.250;1\n")
    assert read_table(path)["score"].to_list() == scores
