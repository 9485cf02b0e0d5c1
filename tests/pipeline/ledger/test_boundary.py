"""All SQL on the ledger is in `pipeline/ledger/`."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
ALLOWED = ("pipeline/ledger/", "pipeline/files/store.py")  # The file readers sort in their own database.
SQL = re.compile(
    r"\b(SELECT\b.*\bFROM|(INSERT|REPLACE)\b.*\bINTO|UPDATE\b.*\bSET|DELETE FROM|CREATE TABLE|PRAGMA)\b", re.S
)
RAW_ACCESS = re.compile(r"ledger\.(db|run|run_many|insert|rows|value)$")


def lines_with_sql(source):
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant | ast.JoinedStr) and SQL.search(ast.unparse(node)):
            found.add(node.lineno)
        if isinstance(node, ast.Attribute) and RAW_ACCESS.search(ast.unparse(node)):
            found.add(node.lineno)
    return sorted(found)


@pytest.mark.parametrize("source", ["f'SELECT {columns} FROM items'", "self._ledger.rows(query)"])
def test_sql_is_recognised(source):
    assert lines_with_sql(source) == [1]


def test_no_other_module_holds_sql():
    files = [path.relative_to(ROOT) for top in ("bot", "pipeline") for path in (ROOT / top).rglob("*.py")]
    outside = [path for path in files if not path.as_posix().startswith(ALLOWED)]
    assert len(outside) > 100
    assert [f"{path}:{line}" for path in outside for line in lines_with_sql((ROOT / path).read_text())] == []
