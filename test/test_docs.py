"""The SQL in the manual runs, in the order of each page, and the pages lead to one another."""

import os
import re

import pytest

from scripts import s3
from scripts.catalogs import use_s3
from scripts.demo import ROOT, WALKTHROUGH

pytestmark = pytest.mark.ours_only

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
# These pages take an attached lake for granted. Each has a query, and its answer at the page's end.
OUTCOMES = {
    "history": ("SELECT count(*), count(DISTINCT status) FROM orders", (1000, 1)),
    "constraints": ("SELECT count(*), max(visits), max(domain) FROM customers", (2, 2, "example.com")),
    "delta": ("SELECT count(*), count(note), max(temperature) FROM events", (5002, 2, 21.5)),
    "files": ("SELECT is_owner FROM lake.ownership()", (True,)),
    "loading": ("SELECT count(*), count(amount), (SELECT count(*) FROM order_status) FROM orders", (102, 100, 102)),
    "maintenance": ("SELECT count(*), count(status), (SELECT count(*) FROM events) FROM orders", (500, 400, 1960)),
    "transactions": ("SELECT count(*), (SELECT count(*) FROM archive) FROM orders", (600, 400)),
}


def examples(page):
    return re.findall(r"^```sql\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def localized(example, replacements):
    """Leads an example to the scratch servers. If the page has changed, it fails before anything is sent."""
    for written, local in replacements.items():
        assert written in example
        example = example.replace(written, local)
    return example


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def follow(lake, sql):
    sql(f"{lake.attach()}; USE lake")
    return lambda page: list(map(sql, examples(page)))


def test_no_page_has_untested_sql():
    assert set(filter(examples, PAGES)) == {*OUTCOMES, "README", "getting-started", "sql", "catalogs"}


def test_the_readme_shows_the_walkthrough_that_is_tested():
    assert examples("README") == [WALKTHROUGH.read_text()]


@pytest.mark.parametrize("page", OUTCOMES)
def test_page(follow, sql, page):
    follow(page)
    query, expected = OUTCOMES[page]
    assert (sql(query), sql("FROM lake.verify(deep => true)")) == ([expected], [])


@pytest.mark.parametrize("kind", ["sqlite"])
def test_getting_started(sql):
    answers = [sql(example) for example in examples("getting-started")]
    assert answers[2:] == [[(999, 1)], [(1000,)], [(1000, 0)], []]


@pytest.mark.parametrize("kind", ["sqlite"])
def test_sql_reference(sql):
    for example in examples("sql"):
        sql(example)
    assert sql("FROM sales.orders") == [(7, "shipped")]
    assert sql("SELECT DISTINCT status FROM past.orders") == [("placed",)]
    assert sql("SELECT data_path FROM archive.settings()") == [("archive_data/",)]


@pytest.mark.parametrize("kind", ["postgres"])
def test_postgres_catalog(lake, sql):
    example, _ = examples("catalogs")
    host, user = os.environ["PGHOST"], os.environ["PGUSER"]
    replacements = {
        "host=db dbname=lake user=ann": f"host={host} dbname={lake.database} user={user}",
        "ann@db1,db2/lake": f"{user}@{host},{host}/{lake.database}",
        "/mnt/lake/": lake.data_url,
    }
    sql(localized(example, replacements))
    sql("CREATE TABLE lake.t AS FROM range(100)")
    assert sql("SELECT count(*) FROM same_lake.t") == [(100,)]


@pytest.mark.parametrize(("kind", "storage"), [("postgres", "s3")])
def test_object_store(lake, sql):
    _, example = examples("catalogs")
    endpoint = f"ENDPOINT '{lake.s3_endpoint}', URL_STYLE 'path', USE_SSL false"
    replacements = {
        "KEY_ID '…', SECRET '…'": f"KEY_ID '{s3.KEY_ID}', SECRET '{s3.SECRET_KEY}', {endpoint}",
        "eu-west-1": s3.REGION,
        "host=db dbname=lake": f"host={os.environ['PGHOST']} dbname={lake.database}",
        "s3://sales/lake/": lake.data_url,
        "s3://sales": f"s3://{s3.BUCKET}",
    }
    sql(f"{use_s3(lake.s3_endpoint)}; DROP SECRET scratch")
    sql(localized(example, replacements))
    sql("CREATE TABLE lake.t AS FROM range(100)")
    assert (sql("SELECT sum(range) FROM lake.t"), len(lake.files())) == ([(4950,)], 1)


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


@pytest.mark.parametrize("kind", ["sqlite"])
def test_the_reference_names_every_function_and_setting(sql):
    functions = sql("SELECT function_name FROM duckdb_functions() WHERE function_name ^@ 'ducklake_'")
    settings = sql("SELECT name FROM duckdb_settings() WHERE name ^@ 'ducklake_'")
    names = {name.removeprefix("ducklake_") for (name,) in functions} - {"scan"} | {name for (name,) in settings}
    documented = set(re.findall(r"`(\w+)", prose(PAGES["sql"]) + prose(PAGES["maintenance"])))
    documented |= {
        name.removeprefix("ducklake_")
        for name in documented
        if name.startswith(("ducklake_text_", "ducklake_unreadable_", "ducklake_since_"))
    }
    assert functions and settings and names - documented == set()


def test_the_readme_lists_every_page():
    assert set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\.md\)", prose(PAGES["README"]), re.MULTILINE)) == {*PAGES} - {
        "README"
    }


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(PAGES[page])):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
