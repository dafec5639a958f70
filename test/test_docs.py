"""The SQL in the manual runs, in the order of each page."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.ours_only

DOCS = Path(__file__).parents[1] / "docs"


def examples(page):
    return re.findall(r"^```sql\n(.*?)^```", (DOCS / f"{page}.md").read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def follow(lake, sql, monkeypatch):
    monkeypatch.chdir(lake.directory)
    sql(f"{lake.attach()}; USE lake")
    return lambda page: list(map(sql, examples(page)))


@pytest.mark.parametrize(
    ("page", "query", "expected"),
    [
        ("history", "SELECT count(*), count(DISTINCT status) FROM orders", (1000, 1)),
        ("delta", "SELECT count(*), count(note), max(temperature) FROM events", (5002, 2, 21.5)),
    ],
)
def test_page(follow, sql, page, query, expected):
    follow(page)
    assert (sql(query), sql("FROM lake.verify(deep => true)")) == ([expected], [])


@pytest.mark.parametrize("kind", ["sqlite"])
def test_getting_started(lake, sql, monkeypatch):
    monkeypatch.chdir(lake.directory)
    answers = [sql(example) for example in examples("getting-started")]
    assert answers[2:] == [[(999, 1)], [(1000,)], [(1000, 0)], []]


def test_the_incremental_load_keeps_up(follow, sql):
    follow("loading")
    for change in [
        "UPDATE orders SET status = 'paid' WHERE order_id < 30; DELETE FROM orders WHERE order_id < 5",
        "BEGIN; DELETE FROM orders WHERE order_id = 50; INSERT INTO orders VALUES (50, 'again', 1); COMMIT",
        "INSERT INTO orders VALUES (500, 'brief', 1); DELETE FROM orders WHERE order_id = 500; OPTIMIZE orders",
        "RESTORE TABLE orders TO VERSION AS OF 2",
    ]:
        sql(f"{change}; {examples('loading')[-1]}")
        assert sql("FROM order_status ORDER BY ALL") == sql("SELECT order_id, status FROM orders ORDER BY ALL")
