import pytest

from bot.cli.output import check_output, replacing
from pipeline.errors import UpdraftError


@pytest.mark.parametrize(
    "name",
    ["posts.csv", "link.csv", "hard.csv", "data/notes", "data/ledger.sqlite3-wal", "ledger.sqlite3", ".env"],
)
def test_no_output_may_replace_an_input_or_a_file_of_the_data_directory(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for existing in ("posts.csv", "data/notes", ".env", "earlier.html"):
        (tmp_path / existing).write_text("kept")
    (tmp_path / "link.csv").symlink_to("posts.csv")
    (tmp_path / "hard.csv").hardlink_to("posts.csv")
    with pytest.raises(UpdraftError, match="Choose another"):
        check_output(tmp_path / name, tmp_path / "data", [tmp_path / "posts.csv"])
    check_output(tmp_path / "earlier.html", tmp_path / "data", [tmp_path / "posts.csv"])


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    path = tmp_path / "out"
    path.write_text("earlier")

    def fail_halfway():
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
