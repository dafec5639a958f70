"""A text lands in the table's type as the value that it says, or the call fails."""

import json

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

READ = {
    "INTEGER": {" 7 ": "7", "+7": "7", "007": "7", "12.0": "12", "1.2E+03": "1200", "−3": "-3", "1,250,000": "1250000"},
    "HUGEINT": {"170141183460469231731687303715884105727": "170141183460469231731687303715884105727"},
    "DECIMAL(20, 2)": {
        "12345678901234567.89": "12345678901234567.89",
        "2.7500": "2.75",
        ".5": "0.50",
        "1,250.5": "1250.50",
        "1 250.5": "1250.50",
    },
    # DuckDB's own cast makes 12.20 of the first, and refuses the second.
    "DECIMAL(4, 2)": {"0.01221e3": "12.21", "600e-3": "0.60"},
    "DOUBLE": {"0.10000000000000001": "0.1", "1.000000000000000056e-01": "0.1", "NaN": "nan", "5e-324": "5e-324"},
    "FLOAT": {"0.1": "0.1", "16777216": "16777216.0", "0.10000000149011612": "0.1"},
    "BOOLEAN": {"TRUE": "true", " no": "false", "1": "true"},
    "VARCHAR": {"01067": "01067", " 1.50 ": " 1.50 ", "2024-01-01T00:00": "2024-01-01T00:00"},
    "DATE": {
        "2024-03-04 00:00:00": "2024-03-04",
        "2024/3/4": "2024-03-04",
        "31.01.2024": "2024-01-31",
        "4 Mar 2024": "2024-03-04",
        "March 4, 2024": "2024-03-04",
        "infinity": "infinity",
    },
    "TIMESTAMP": {
        "2024-03-04": "2024-03-04 00:00:00",
        "2024-03-04T13:45:00.250000000Z": "2024-03-04 13:45:00.25",
        "3/16/2024 1:45 PM": "2024-03-16 13:45:00",
    },
    "TIMESTAMP_NS": {"2024-03-04 13:45:00.123456789": "2024-03-04 13:45:00.123456789"},
    "TIMESTAMPTZ": {
        "2024-03-04T13:45+02:00": "2024-03-04 11:45:00+00",
        "2024-03-04 13:45:00 -0500": "2024-03-04 18:45:00+00",
        "2024-03-04 13:45:00 UTC": "2024-03-04 13:45:00+00",
        # DuckDB's own cast would put the last in Paris too.
        "2024-03-04 13:45:00 Europe/Paris": "2024-03-04 12:45:00+00",
        "2024-03-04 13:45:00": "2024-03-04 13:45:00+00",
    },
    "TIME": {"13:45": "13:45:00", "1:45 PM": "13:45:00"},
    "INTERVAL": {"1 day 02:00:00.5": "1 day 02:00:00.5"},
}

REFUSED = [
    ("INTEGER", "2.75", "would round"),
    ("INTEGER", "15e-1", "would round"),
    ("INTEGER", "5000000000", "cannot hold"),
    ("INTEGER", "- ", "not a plain number"),
    ("INTEGER", "n/a", "nullstr"),
    ("INTEGER", "1,250", "reads two ways.*thousands"),
    ("DECIMAL(8, 2)", "1.105", "would round"),
    ("DECIMAL(8, 2)", "$1.10", "not a plain number"),
    ("DOUBLE", "9007199254740993", "would round"),
    ("DOUBLE", "12345678901234567.89", "would round"),
    ("DOUBLE", "1e999", "cannot hold"),
    ("DOUBLE", "1e-999", "would round"),
    ("FLOAT", "16777217", "would round"),
    ("BOOLEAN", "2", "no BOOLEAN"),
    ("DATE", "2024-03-04 13:45:00", "time of day"),
    ("DATE", "2024-03-1x", "no date"),
    ("DATE", "2024-02-30", "no date"),
    ("DATE", "03/04/2024", "reads two ways.*dateformat"),
    ("DATE", "03/04/24", "dateformat"),
    ("DATE", "45355", "no date"),
    ("DATE", "epoch", "no date"),
    ("TIMESTAMP", "2024-03-04 13:45:00+02", "offset"),
    ("TIMESTAMP", "2024-03-04 13:45:00.1234567", "fraction"),
    ("TIMESTAMP_S", "2024-03-04 13:45:00.5", "fraction"),
    ("TIME", "13:45:00+02", "would round or cannot hold"),
    ("TIME", "2024-03-04 13:45:00", "would round or cannot hold"),
    ("INTERVAL", "0.0000001 seconds", "no INTERVAL"),
    ("UUID", "7", "no UUID"),
]


def file_of(form, values):
    if form == "csv":
        return "c\n" + "".join(f'"{value}"\n' for value in values)
    return "".join(json.dumps({"c": value}) + "\n" for value in values)


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_values_that_are_read(sql, append, texts, form):
    for sql_type, values in READ.items():
        sql(f"CREATE OR REPLACE TABLE t (c {sql_type})")
        append(f"a.{form}", file_of(form, values))
        assert texts() == [(value,) for value in values.values()], sql_type


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_value_that_would_change_is_named_with_its_file_and_column(sql, append, types, form):
    for sql_type, value, cause in REFUSED:
        sql(f"CREATE OR REPLACE TABLE t (c {sql_type})")
        before = types()
        with pytest.raises(duckdb.InvalidInputException, match=cause) as refusal:
            append(f"a.{form}", file_of(form, [value]), "merge_schema => true")
        assert f'"a.{form}": column "c" holds \'{value.strip()}\'' in str(refusal.value)
        assert (types(), sql("FROM t")) == (before, [])


def test_nested_values_in_a_cell_are_checked_too(sql, append, texts):
    sql("CREATE TABLE t (l VARCHAR[], r STRUCT(n INTEGER, days DATE[]), m MAP(VARCHAR, INTEGER))")
    append("a.csv", "l;r;m\n[\"caf\\u00e9\", null];{'n': 1, 'days': [2024-03-04]};{\"a\": 1}\n[];;{b=2}\n")
    assert texts() == [("[café, NULL]", "{'n': 1, 'days': [2024-03-04]}", "{a=1}"), ("[]", None, "{b=2}")]
    for cell, message in [("{'n': 1.5}", '"r"."n" holds \'1.5\''), ("{'other': 1}", "no STRUCT")]:
        with pytest.raises(duckdb.InvalidInputException, match=message):
            append("a.csv", f"r\n{cell}\n")


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("a;b\n1,250;12,5\n", "", ("1.250", "12.500")),
        ("a;b\n1,250;7\n", "", ("1.250", "7.000")),
        ("a;b\n1.250;12.5\n", "", ("1.250", "12.500")),
        ("a;b\n1.250,5;1 250,5\n", "", ("1250.500", "1250.500")),
        ("a;b\n1,5;2.5\n", "", ("1.500", "2.500")),
        ("a;b\n1.250;7\n", "thousands => '.'", ("1250.000", "7.000")),
        ("a;b\n1.250;7\n", "decimal_separator => '.'", ("1.250", "7.000")),
        ('a,b\n"1,250",7\n', "thousands => ','", ("1250.000", "7.000")),
        ('a,b\n"1,250",7\n', "decimal_separator => ','", ("1.250", "7.000")),
        ("a;b\n1.250;7\n", "", "reads two ways"),
        ("a;b\n1,250;12.5\n", "", "reads two ways"),
        ('a,b\n"1,5",7\n', "thousands => ','", "decimal separator of this column"),
    ],
)
def test_decimal_and_thousands_separators(sql, append, texts, text, arguments, expected):
    sql("CREATE TABLE t (a DECIMAL(9, 3), b DECIMAL(9, 3))")
    if isinstance(expected, str):
        with pytest.raises(duckdb.InvalidInputException, match=expected):
            append("a.csv", text, arguments)
    else:
        append("a.csv", text, arguments)
        assert texts() == [expected]


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("03/04/2024,16/05/2024 10:00", "", ("2024-04-03", "2024-05-16 10:00:00")),
        ("03/04/2024,05/16/2024 10:00", "", ("2024-03-04", "2024-05-16 10:00:00")),
        ("04/04/2024,", "", ("2024-04-04", None)),
        ("03/04/24,05/06/24 10:00", "dateformat => '%d/%m/%y'", ("2024-04-03", "2024-06-05 10:00:00")),
        ("2024-03-04,10h 5.6.2024", "timestampformat => '%Hh %d.%m.%Y'", ("2024-03-04", "2024-06-05 10:00:00")),
        ("03/04/24,", "dateformat => '%d/%m/%Y'", "four digits. Write %y"),
        (",03/04/24 1345", "timestampformat => '%d/%m/%Y %H%M'", "four digits. Write %y"),
        (",03/04/24 13:45:00.1234", "dateformat => '%d/%m/%Y'", "four digits. Write %y"),
        ("24-04-03,", "dateformat => '%x'", "four digits"),
        ("03/04/0024,", "dateformat => '%d/%m/%Y'", ("0024-04-03", None)),
        ("03/04/24,", "dateformat => '%Q'", "dateformat cannot be used"),
        ("05/16/2024,", "dateformat => '%d/%m/%Y'", "does not match dateformat"),
        (",5.6.2024 10 +02", "timestampformat => '%d.%m.%Y %H %z'", "offset"),
        ("16/05/2024,\n05/16/2024,", "", "the other way round"),
    ],
)
def test_day_or_month_first(sql, append, texts, text, arguments, expected):
    sql("CREATE TABLE t (day DATE, seen TIMESTAMP)")
    if isinstance(expected, str):
        with pytest.raises(duckdb.InvalidInputException, match=expected):
            append("a.csv", f"day,seen\n{text}\n", arguments)
    else:
        append("a.csv", f"day,seen\n{text}\n", arguments)
        assert texts() == [expected]


def test_the_last_row_of_a_large_file_counts_like_the_first(sql, append, types):
    sql("CREATE TABLE t (amount DECIMAL(9, 2), day DATE, filler VARCHAR)")
    rows = f"1,2024-03-04,{'x' * 400}\n" * 22_000
    with pytest.raises(duckdb.InvalidInputException, match="2.755"):
        append("a.csv", f"amount,day,filler\n{rows}2.755,,\n")
    with pytest.raises(duckdb.InvalidInputException, match="Expected Number of Columns: 3 Found: 4"):
        append("a.csv", f"amount,day,filler\n{rows}2,,,x\n")
    append("a.csv", f"amount,day,filler\n1,03/04/2024,\n{rows}2.75,05/16/2024,\n  \n")
    assert sql("SELECT sum(amount)::VARCHAR, count(DISTINCT day) FROM t") == [("22003.75", 2)]
    append("a.csv", f"new,day,filler\n{rows}0.5,,\n", "merge_schema => true")
    assert types()["new"] == "DOUBLE"


def test_new_columns_get_a_type_that_holds_every_value(append, types):
    columns = {
        "BIGINT": ["1", "-9007199254740993"],
        "DOUBLE": ["1", "2.5", "NaN"],
        "BOOLEAN": ["true", "FALSE"],
        "DATE": ["03/04/2024", "2024-01-01", "16/05/2024"],
        "TIMESTAMP": ["2024-01-01", "2024-01-01T10:00:00"],
        "TIMESTAMP_NS": ["2024-01-01 10:00:00.123456789"],
        "TIMESTAMP WITH TIME ZONE": ["2024-01-01T10:00:00Z", "2024-01-01 10:00:00+02"],
        "TIME": ["10:00"],
    }
    stay_text = [["10115", "01067"], ["+4930123"], ["0.5", "9007199254740993"], ["12345678901234567.89"], ["1,2"]]
    stay_text += [["2024-02-30"], ["2024-01-01 10:00", "2024-01-01 10:00:00Z"], ["Nan"], ["10.0.0.1"]]
    all_values = [*columns.values(), *stay_text]
    lines = [[f"c{place}" for place in range(len(all_values))]]
    lines += [[f'"{values[row]}"' if row < len(values) else "" for values in all_values] for row in range(3)]
    append("a.csv", "".join(",".join(line) + "\n" for line in lines), "merge_schema => true")
    assert list(types().values()) == [*columns, *["VARCHAR"] * len(stay_text)]


@pytest.mark.parametrize("value", ["03/04/2024", '"1,250"'])
def test_a_new_column_that_reads_two_ways_is_refused(sql, append, value):
    with pytest.raises(duckdb.InvalidInputException, match="reads two ways"):
        append("a.csv", f"id,c\n1,{value}\n", "merge_schema => true")
    assert sql("SHOW TABLES") == []


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("n;x\n1,000;1\n950;2\n", "", "reads two ways: ','"),
        ("n\tx\n1.000\t1\n950\t2\n", "", r"reads two ways: '\.'"),
        ("n;x\n1,000;1\n950;2\n", "thousands => ','", [1000, 950]),
        ("n\tx\n1.000\t1\n950\t2\n", "thousands => '.'", [1000, 950]),
        ("n\tx\n1.000\t1\n", "decimal_separator => '.'", [1]),
        ("n;x\n1,000;2,5\n", "", [1]),
        ("n,x\n1.000,1\n1950.000,2\n", "", [1, 1950]),
    ],
)
def test_three_decimals_for_a_whole_number_need_proof(sql, append, text, arguments, expected):
    sql("CREATE TABLE t (n INTEGER, x DOUBLE)")
    if isinstance(expected, str):
        with pytest.raises(duckdb.InvalidInputException, match=expected):
            append("a.csv", text, arguments)
    else:
        append("a.csv", text, arguments)
        assert sql("SELECT list(n ORDER BY rowid) FROM t") == [(expected,)]


def test_a_json_number_has_no_thousands(sql, append, texts):
    sql("CREATE TABLE t (n INTEGER)")
    append("a.json", '{"n": 1.000}')
    assert texts() == [("1",)]
    with pytest.raises(duckdb.InvalidInputException, match="reads two ways"):
        append("a.json", '{"n": "1.000"}')


def test_pythons_text_for_a_nested_value_is_not_misread(sql, append):
    sql("CREATE TABLE t (l VARCHAR[], r STRUCT(a VARCHAR))")
    for cells in [f"{['a', None]}|", str(["x\ny"]) + "|", "['a' 'b']|", "|{'a': None}"]:
        with pytest.raises(duckdb.InvalidInputException, match="Python's text.*json.dumps"):
            append("a.csv", f"l|r\n{cells}\n")
    plain = ["None", "it's", "a\\n", "' '"]
    append("a.csv", f"l|r\n{plain[:3]}|\n")
    sql("COPY (SELECT ['a', 'None', 'it''s', 'a\\n', $$' '$$] AS l) TO 'b.csv'; CALL lake.append('t', 'b.csv')")
    assert sql("SELECT l FROM t ORDER BY rowid") == [(plain[:3],), (["a", *plain],)]
