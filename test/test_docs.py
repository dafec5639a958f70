"""The SQL in the manual runs, in the order of each page, the reference is complete, and the links hold."""

import os
import re

import duckdb
import pytest

from scripts import s3
from scripts.catalogs import use_s3
from scripts.demo import ROOT, WALKTHROUGH

pytestmark = pytest.mark.ours_only

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
# These pages take an attached lake for granted. Each has a query, and its answer at the page's end.
OUTCOMES = {
    "history": ("SELECT count(*), count(DISTINCT status) FROM orders", (900, 2)),
    "constraints": ("SELECT count(*), max(visits), max(domain) FROM customers", (2, 2, "example.com")),
    "delta": ("SELECT count(*), count(note), count(is_test) FROM events", (5000, 0, 5000)),
    "files": ("SELECT is_owner FROM lake.ownership()", (True,)),
    "loading": ("SELECT count(*), count(amount), (SELECT count(*) FROM order_status) FROM orders", (202, 100, 202)),
    "maintenance": ("SELECT count(*), count(DISTINCT customer_id) FROM events", (980, 49)),
    "transactions": ("SELECT count(*), (SELECT count(*) FROM archive) FROM orders", (600, 400)),
}


def examples(page):
    return re.findall(r"^```sql\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def section(page, heading):
    return prose(PAGES[page]).split(f"# {heading}\n")[1].split("\n#")[0]


def first_cells(text):
    """What is quoted in the first column of a table."""
    cells = re.findall(r"^\| (.*?) \|", text, re.MULTILINE)
    return re.findall(r"`(.*?)`", " ".join(cells))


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
    assert set(filter(examples, PAGES)) == {*OUTCOMES, "README", "sql", "catalogs"}


def test_the_readme_shows_the_walkthrough_that_is_tested():
    assert examples("README") == [WALKTHROUGH.read_text()]


@pytest.mark.parametrize("page", OUTCOMES)
def test_page(follow, sql, page):
    follow(page)
    query, expected = OUTCOMES[page]
    assert (sql(query), sql("FROM lake.verify(deep => true)")) == ([expected], [])


def test_the_history_page_has_the_answers_in_its_comments(lake, sql):
    sql(f"{lake.attach()}; USE lake")
    for line in "".join(examples("history")).splitlines():
        statement, _, answer = line.partition("  -- ")
        rows = sql(statement)
        assert not answer or [", ".join(map(str, row)) for row in rows] == [answer], line


def test_the_worked_conflicts(follow, host, sql):
    follow("transactions")
    sql("RESET ducklake_isolation")
    steps = re.findall(r"^\| ([AB]) \| `(.*?)` \|(.*)\|", section("transactions", "Rows"), re.MULTILINE)
    assert steps
    with host.cursor() as rival:
        connections = {"A": host, "B": rival.execute("USE lake")}
        for who, statement, result in steps:
            if "fails" in result:
                with pytest.raises(duckdb.Error, match="Transaction conflict"):
                    connections[who].execute(statement)
            else:
                connections[who].execute(statement)


@pytest.mark.parametrize("kind", ["sqlite"])
def test_sql_reference(sql):
    for example in examples("sql"):
        sql(example)
    assert sql("FROM orders") == [(7,)]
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
def test_the_reference_has_every_function_with_its_arguments(sql):
    declared = sql("""
        SELECT function_name, flatten(list(parameters)) FROM duckdb_functions()
        WHERE function_name ^@ 'ducklake_' GROUP BY ALL""")
    functions = section("sql", "Functions")
    reader_options = " ".join(re.findall(r"`(\w+)`", section("sql", "Reader options").split("|---|")[-1]))
    signatures = [cell.replace("reader options", reader_options) for cell in first_cells(functions)]
    listed = {f"ducklake_{name}": set(rest) for name, *rest in (re.findall(r"\w+", text) for text in signatures)}
    helpers = set(re.findall(r"`(ducklake_\w+)", functions.split("|\n\n")[-1]))
    assert {*listed, *helpers} == {name for name, _ in declared}
    for name, parameters in declared:
        if name in listed:
            assert listed[name] - {"or"} == set(parameters) - {"lake"}, name


@pytest.mark.parametrize("kind", ["sqlite"])
def test_the_reference_has_every_setting(sql):
    declared = sql("SELECT name FROM duckdb_settings() WHERE name ^@ 'ducklake_'")
    assert set(first_cells(section("sql", "Settings"))) == {name for (name,) in declared}


@pytest.mark.parametrize("kind", ["sqlite"])
def test_the_reference_has_every_option(lake, sql):
    sql(lake.attach())
    with pytest.raises(duckdb.Error, match="These can be set: ") as error:
        sql("CALL lake.set_option('unknown', 1)")
    declared = str(error.value).split("These can be set: ")[1].splitlines()[0].split(", ")
    assert set(first_cells(section("sql", "Options"))) == set(declared)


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
