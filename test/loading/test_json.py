"""JSON keeps its digits and its keys."""

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

MERGE = "merge_schema => true"


def test_numbers_keep_the_digits_that_a_double_would_drop(sql, append, texts):
    sql("CREATE TABLE t (amount DECIMAL(20, 2), code VARCHAR, raw JSON, l DECIMAL(20, 2)[], s VARCHAR)")
    long = "12345678901234567.89"
    append("a.jsonl", f'{{"amount": {long}, "code": 1.10, "raw": {{"x": [{long}]}}, "l": [{long}], "s": "\\"1.5, 2"}}')
    assert texts() == [(long, "1.10", f'{{"x":[{long}]}}', f"[{long}]", '"1.5, 2')]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"r": {"n": 2.5}}', '"r"."n" holds \'2.5\''),
        ('{"r": {"n": 1.0000000000000000001}}', "would round"),
        ('{"r": {"n": ""}}', "no INTEGER"),
        ('{"r": {"days": ["2024-03-04T10:00:00"]}}', '"r"."days"."element" holds'),
        ('{"r": [1]}', "not an object"),
        ('{"r": {"days": "2024-03-04"}}', "not an array"),
        ('{"m": {"1": 0.5}}', '"m"."value" holds'),
        ('{"m": {"x": 1}}', '"m"."key" holds'),
        ('{"r": {"other": 1}}', '"r"."other" .BIGINT. is not in the table'),
        ('{"r": {"n": 1, "n": 2}}', "one key twice"),
        ('{"r": {"n": 1, "N": 2}}', "differ only in case"),
        ("7", "not a JSON object"),
    ],
)
def test_nested_fields_are_checked(sql, append, record, message):
    sql("CREATE TABLE t (r STRUCT(n INTEGER, days DATE[]), m MAP(INTEGER, INTEGER))")
    with pytest.raises(duckdb.Error, match=message):
        append("a.jsonl", '{"r": {"n": 1}}\n' + record)


def test_keys_in_any_case_and_a_record_without_any(sql, append, texts):
    sql("""CREATE TABLE t (id INTEGER DEFAULT 7, "a/b~" STRUCT("it's" INTEGER), m MAP(VARCHAR, INTEGER[]))""")
    append("a.json", """[{"ID": 1, "A/B~": {"IT'S": 2}},\n {"id": 2, "a/b~": {}, "m": {"k": [1], "l": null}}]""")
    append("a.json", "{}")
    assert texts() == [
        ("1", "{'it\\'s': 2}", None),
        ("2", "{'it\\'s': NULL}", "{k=[1], l=NULL}"),
        ("7", None, None),
    ]


def test_new_keys_are_guessed_from_all_records(sql, append, types):
    last = '{"n": 0.5, "zip": "10115", "day": "2024-03-04", "mixed": "x", "l": [{"b": true}], "late": 1}'
    append("a.jsonl", '{"n": 1, "zip": null, "day": null, "mixed": 1, "l": [{"a": 1}]}\n' * 21_000 + last, MERGE)
    assert types() == {
        "n": "DOUBLE",
        "zip": "VARCHAR",
        "day": "DATE",
        "mixed": "JSON",
        "l": "STRUCT(a BIGINT, b BOOLEAN)[]",
        "late": "BIGINT",
    }
    assert sql("SELECT count(*), sum(n) FROM t") == [(21_001, 21_000.5)]


def test_an_object_whose_keys_are_data_stays_json(append, types):
    append("a.jsonl", "".join(f'{{"by_user": {{"u{user}": {{"n": 1}}}}}}\n' for user in range(201)), MERGE)
    assert types() == {"by_user": "JSON"}


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgres"])
def test_a_key_without_values_waits_for_its_first(append, types, texts):
    append("a.json", '{"id": 1, "a": null, "b": {}, "c": [], "d": {"x": 1, "y": [null]}}', MERGE)
    append("a.csv", "id,e\n2,\n", MERGE)
    assert types() == {"id": "BIGINT", "d": "STRUCT(x BIGINT)"}
    append("a.json", '{"id": 3, "a": {"team": 7}, "b": {"k": "v"}, "c": [1.5], "d": {"y": [true]}, "e": 1}', MERGE)
    assert texts()[2] == ("3", "{'x': NULL, 'y': [true]}", "{'team': 7}", "{'k': v}", "[1.5]", "1")


def test_a_byte_order_mark_changes_nothing(append, texts):
    for text in ['[{"n": 1}]', '\n [\n{"n": 2}\n]', '{"n": 3}\n']:
        append("a.json", "\ufeff" + text, "merge_schema => true")
    assert texts() == [("1",), ("2",), ("3",)]
