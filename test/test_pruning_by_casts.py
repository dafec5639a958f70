"""Filters on casts of dates and times, and long lists, pass over files and lose no row."""

import random
import re
from datetime import datetime, timedelta

import pytest

pytestmark = [pytest.mark.ours_only, pytest.mark.parametrize("kind", ["sqlite"])]

TYPES = ["DATE", "TIMESTAMP_S", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMPTZ"]


def files_read(sql, query):
    [(_, plan)] = sql(f"EXPLAIN (ANALYZE, FORMAT json) {query}")
    return int(re.search(r'"Total Files Read": "(\d+)"', plan)[1])


def fill(sql, lake, selects):
    sql(f"{lake.attach('DATA_INLINING_ROW_LIMIT 0')}; CREATE TABLE lake.t AS {selects[0]}")
    sql("; ".join(["BEGIN", *(f"INSERT INTO lake.t {select}" for select in selects[1:]), "COMMIT"]))
    # It hides the bounds, which DuckDB casts in UTC.
    sql(
        "CREATE TABLE copy AS SELECT list(t) AS rows FROM lake.t;"
        " CREATE VIEW plain AS SELECT unnest(rows, recursive := true)"
        " FROM (SELECT list_reverse(rows) AS rows FROM copy)"
    )


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata"])
def test_files_are_passed_over(zone, lake, sql):
    hour = "SELECT date_trunc('hour', now()::TIMESTAMP) - to_hours({}) + to_minutes(range) AS ts FROM range(60)"
    sql(f"SET TimeZone = '{zone}'")
    fill(sql, lake, [hour.format(age) for age in range(100)])
    assert files_read(sql, "SELECT list(ts) FROM lake.t WHERE ts > now() - INTERVAL 3 HOURS") <= 6
    assert files_read(sql, "SELECT list(ts) FROM lake.t WHERE ts::DATE BETWEEN today() - 2 AND today() - 1") == 48


@pytest.mark.parametrize(
    ("zone", "middle"),
    [
        ("America/New_York", "2024-11-03"),
        ("Europe/Berlin", "2024-03-31"),
        ("Pacific/Apia", "2011-12-30"),
        ("UTC", "1970-01-01"),
    ],
)
def test_no_row_is_lost_where_the_clocks_change(zone, middle, lake, sql):
    draw = random.Random(zone)

    def near():
        offset = timedelta(minutes=30 * draw.randint(-70, 70), microseconds=draw.choice([-1, 0, 0, 1]))
        return datetime.fromisoformat(middle) + offset

    def row():
        moment = f"{near():%Y-%m-%d %H:%M:%S.%f}{draw.choice(['000', '999'])}"
        return "SELECT " + ", ".join(f"'{moment}'::{name} AS c{place}" for place, name in enumerate(TYPES))

    fill(sql, lake, [row() for _ in range(60)])
    sql(f"SET TimeZone = '{zone}'")
    for _ in range(150):
        target, operator = draw.choice(["DATE", "TIMESTAMP", "TIMESTAMPTZ"]), draw.choice(["<", "<=", "=", ">=", ">"])
        test = f"c{draw.randrange(len(TYPES))}::{target} {operator} '{near()}'::{target}"
        assert sql(f"SELECT count(*) FROM lake.t WHERE {test}") == sql(f"SELECT count_if({test}) FROM plain"), test


def test_the_last_hour_of_a_day_of_25(lake, sql):
    fill(sql, lake, [f"SELECT TIMESTAMPTZ '2024-11-04 0{hour}:30:00+00' AS ts" for hour in range(8)])
    sql("SET TimeZone = 'America/New_York'")
    for test in ["= '2024-11-03'", "<= '2024-11-03'", "BETWEEN '2024-11-01' AND '2024-11-03'"]:
        assert sql(f"SELECT count(*) FROM lake.t WHERE ts::DATE {test}") == [(5,)], test


def test_a_long_list(lake, sql):
    fill(sql, lake, [f"SELECT range AS n FROM range({first}, {first + 5})" for first in range(0, 500, 5)])
    listed = ", ".join(map(str, [*range(497, 0, -10), -4, 900]))
    assert files_read(sql, f"SELECT list(n) FROM lake.t WHERE n IN ({listed})") == 50
    assert sql(f"DELETE FROM lake.t WHERE n IN ({listed})") == [(50,)]
    assert sql("SELECT count(*) FROM lake.t") == [(450,)]
