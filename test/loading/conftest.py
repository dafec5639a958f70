import pytest


@pytest.fixture
def kind():
    """How a source is read does not depend on the catalog. A test that commits a new definition names all three."""
    return "sqlite"


@pytest.fixture(autouse=True)
def attached(lake, sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sql(f"{lake.attach()}; USE lake")


@pytest.fixture
def append(sql, tmp_path):
    """Saves text or bytes as a file, appends that to `t`, and returns the number of rows."""

    def append(name, contents, arguments=""):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return sql(f"CALL lake.append('t', '{name}'{arguments and ', '}{arguments})")[0][0]

    return append


@pytest.fixture
def texts(sql):
    """The rows of `t`, with every value as text."""
    return lambda: sql("SELECT COLUMNS(*)::VARCHAR FROM t ORDER BY rowid")


@pytest.fixture
def types(sql):
    return lambda: {name: sql_type for name, sql_type, *_ in sql("DESCRIBE t")}
