"""Runs a sqllogictest file in the Python host. Values must match as text, which is stricter than DuckDB's runner."""

import re
import uuid

import duckdb

from harness.sqllogic_parser import parse
from scripts.hosts import official_extension

ALREADY_LOADED = {"ducklake", "parquet", "json", "icu"}


class Mismatch(AssertionError):
    pass


def matches(expected, actual):
    for prefix, wanted in (("<REGEX>:", True), ("<!REGEX>:", False)):
        if expected.startswith(prefix):
            return bool(re.fullmatch(expected.removeprefix(prefix), actual, re.DOTALL)) == wanted
    return expected == actual


def render(value):
    if isinstance(value, bool):
        return str(value).lower()
    return "NULL" if value is None else str(value).replace("\0", "\\0") or "(empty)"


def fetch_text(connection, sql):
    """The width of a result, and its rows. A query's values are turned into text by DuckDB itself."""
    (statement,) = connection.extract_statements(sql)
    if statement.type == duckdb.StatementType.SELECT:
        result = connection.sql(statement).project("COLUMNS(*)::VARCHAR")
    else:
        result = connection.execute(statement)
    return len(result.description), [[render(value) for value in row] for row in result.fetchall()]


class Runner:
    def __init__(self, database, directory, variables):
        self.database = database
        self.directory = directory
        self.variables = dict(variables)
        self.connections = {}

    def run_file(self, path):
        try:
            self.run_all(parse(path.read_text()))
        except Mismatch as mismatch:
            raise Mismatch(f"{path}:{mismatch}") from None
        finally:
            for connection in self.connections.values():
                connection.close()

    def expand(self, text):
        for name, value in self.variables.items():
            text = text.replace("{" + name + "}", value)
        return text.replace("__TEST_DIR__", str(self.directory)).replace("{UUID}", str(uuid.uuid4()))

    def connection(self, name=""):
        if name not in self.connections:
            self.connections[name] = self.database.cursor()
        return self.connections[name]

    def run_all(self, records):
        for record in records:
            self.run(record)

    def run(self, record):
        match self.expand(record.header).split():
            case ["require", name]:
                if name not in ALREADY_LOADED:
                    self.database.load_extension(str(official_extension(name)))
            case ["test-env", name, default]:
                self.variables.setdefault(name, default)
            case ["loop", name, start, stop]:
                self.repeat(record, name, map(str, range(int(start), int(stop))))
            case ["foreach", name, *values]:
                self.repeat(record, name, values)
            case ["statement", "ok", *name]:
                self.expect_success(record, self.connection(*name))
            case ["statement", "error", *name] if record.expected:
                self.expect_error(record, self.connection(*name))
            case ["query", columns, *name]:
                self.expect_rows(record, len(columns), self.connection(*name))
            case _:
                self.fail(record, f"the runner does not know this record: {record.header}")

    def repeat(self, record, name, values):
        for value in values:
            self.variables[name] = value
            self.run_all(record.body)
        del self.variables[name]

    def fail(self, record, reason):
        raise Mismatch(f"{record.line}:\n{self.expand(record.sql)}\n{reason}") from None

    def expect_success(self, record, connection):
        try:
            connection.execute(self.expand(record.sql)).fetchall()
        except duckdb.Error as error:
            self.fail(record, error)

    def expect_error(self, record, connection):
        wanted = self.expand("\n".join(record.expected))
        try:
            connection.execute(self.expand(record.sql)).fetchall()
        except (duckdb.InternalException, duckdb.FatalException) as error:
            self.fail(record, error)
        except duckdb.Error as error:
            # The message may quote the statement, in which the wanted words often occur too.
            message = str(error).split("\nLINE ")[0]
            if wanted not in message and not matches(wanted, message):
                self.fail(record, f"expected an error with {wanted!r}, got: {error}")
        else:
            self.fail(record, f"succeeded, but expected an error with {wanted!r}")

    def expect_rows(self, record, width, connection):
        try:
            actual_width, actual = fetch_text(connection, self.expand(record.sql))
        except duckdb.Error as error:
            self.fail(record, error)
        expected = [self.expand(line).split("\t") for line in record.expected]
        same_shape = actual_width == width and [len(row) for row in expected] == [len(row) for row in actual]
        if not (same_shape and all(map(matches, sum(expected, []), sum(actual, [])))):
            self.fail(record, f"expected {expected}\n     got {actual[:20]}")
