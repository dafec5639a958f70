"""However a CSV file was saved, it gives the same rows or an error that names the cause."""

import gzip

import duckdb
import pytest

pytestmark = pytest.mark.ours_only

PLAIN = 'id,first_name,note\n1,José,"a, ""b"""\n2,Bo,\n'
ROWS = [("1", "José", 'a, "b"'), ("2", "Bo", None)]
TABLE = "CREATE OR REPLACE TABLE t (id BIGINT, first_name VARCHAR, note VARCHAR)"

SAME = {
    "plain": PLAIN,
    "byte order mark": "\ufeff" + PLAIN,
    "Windows": PLAIN.replace("\n", "\r\n"),
    "old Mac": PLAIN.replace("\n", "\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 2),
    "no last line end": PLAIN[:-1],
    "title": "Customers, by date\n\n" + PLAIN,
    "title of a spreadsheet": "Customers,,\n,,\n" + PLAIN,
    "title of two lines": '"Customers\nby date"\n' + PLAIN,
    "title from Windows": "Customers\r\n\n" + PLAIN,
    "empty line from Windows": "Customers\n\r\n" + PLAIN,
    "details of an export": "Exported,2024-03-04\nBy,Ann\n\n" + PLAIN,
    "separator for Excel": "sep=,\n" + PLAIN,
    "rows without values": PLAIN.replace("\n2", "\n\n,,\n , ,\n   \n,\n,,,,\n2") + ",,\n",
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "trailing separator in the header": PLAIN.replace("\n", ",\n", 1),
    "trailing separator in the rows": PLAIN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "spaces": 'id, first_name, note\n1, José, "a, ""b"""\n2, Bo, \n',
    "spaces and a trailing separator": 'id, first_name, note, \n1, José, "a, ""b""", \n2, Bo, , \n',
    "semicolons": 'id;first_name;note\n1;José;"a, ""b"""\n2;Bo;\n',
    "tabs": 'id\tfirst_name\tnote\n1\tJosé\t"a, ""b"""\n2\tBo\t\n',
    "all quoted": '"id","first_name","note"\n"1","José","a, ""b"""\n"2","Bo",""\n',
    "backslashes": PLAIN.replace('""b""', '\\"b\\"'),
}


@pytest.mark.parametrize("before", [TABLE, "DROP TABLE IF EXISTS t"])
def test_forms_of_one_table(sql, append, texts, types, before):
    for form, text in SAME.items():
        sql(before)
        assert append("a.csv", text, "merge_schema => true") == 2, form
        assert (texts(), list(types())) == (ROWS, ["id", "first_name", "note"]), form


@pytest.mark.parametrize(
    ("name", "contents", "arguments"),
    [
        ("a.csv", 'Note ,First name,ID\n"a, ""b""",José,1\n,Bo,2\n', ""),
        ("a.CSV.gz", gzip.compress(PLAIN.encode()), "compression => 'gzip'"),
        ("a.csv.gz", gzip.compress(PLAIN.encode()), ""),
        ("a.dat", PLAIN, "format => 'csv'"),
        ("a.csv", PLAIN.encode("latin-1"), "encoding => 'latin-1'"),
        ("a.csv", PLAIN.encode("utf-16"), "encoding => 'utf-16'"),
        (
            "a.csv",
            'id::first_name::note\n1::José::|a, "b"|\n2::Bo::NA\n',
            "delim => '::', quote => '|', nullstr => 'NA'",
        ),
        ("a.csv", PLAIN.partition("\n")[2], "header => false"),
        ("a.csv", PLAIN.replace("first_name", "x"), "names => ['id', 'first_name', 'note'], header => true"),
        ("a.csv", "0,Al,\n" + PLAIN, "skip => 1"),
        ("a.csv", PLAIN.replace("Bo,", "Bo"), "null_padding => true"),
        ("a.csv", "# id,first_name,note\n" + PLAIN + "# end\n", "comment => '#'"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_names_and_options(sql, append, texts, name, contents, arguments):
    sql(TABLE)
    append(name, contents, arguments)
    assert texts() == ROWS


@pytest.mark.parametrize("before", [TABLE, "DROP TABLE IF EXISTS t"])
def test_a_faulty_file_changes_nothing(sql, append, before):
    sql(before)
    version = sql("FROM lake.current_snapshot()")
    for contents, cause in [
        (PLAIN + "3,Cy,x,y\n" * 6, "ragged.*is 3, and this row has 4 cells: 3,Cy,x,y"),
        (PLAIN + "3,Cy\n", "ragged.*this row has 2"),
        (PLAIN.replace("\n", "\r\n", 2) + "3,Cy,,,,,,,,,,,,,,,,,,y\n", "ragged"),
        (PLAIN + '  \n"3,Cy,\n4,Di,\n', "ragged, or cannot be read"),
        (PLAIN.replace("\n", "\r\n", 2) + '3,Cy,"x\n4,Di,\n', "ragged, or cannot be read"),
        ('"Customers\n' + PLAIN, "above its header"),
        ("1,Al,\n2,Bo,\n", "no header"),
        ("1,Al,note\n2,Bo,\n", "no header"),
        ("id,,note\n1,Al,\n", "column 2 has values, and no name"),
        ("id,note,ID\n1,,2\n", "two columns named"),
        (PLAIN.encode("latin-1"), "encoding =>"),
        (PLAIN.encode("utf-16"), "encoding =>"),
    ]:
        with pytest.raises(duckdb.Error, match=f'(?s)"a.csv".*{cause}'):
            append("a.csv", contents, "merge_schema => true")
    assert sql("FROM lake.current_snapshot()") == version


def test_a_row_above_the_header_is_not_dropped(sql, append):
    sql(TABLE)
    for above in ["0,Al,x\n", "0,Al,x\n\n", "id,note\n0,x\n"]:
        with pytest.raises(duckdb.InvalidInputException, match="looks like a row.*skip =>"):
            append("a.csv", above + PLAIN)


@pytest.mark.parametrize("before", [TABLE, "DROP TABLE IF EXISTS t"])
def test_an_empty_file_adds_no_row_and_no_column(sql, append, before):
    sql(before)
    version = sql("FROM lake.current_snapshot()")
    for name, text in [("a.csv", ""), ("a.csv", "\n,,\n"), ("a.csv", "id,new\n"), ("a.json", "[]"), ("a.jsonl", "")]:
        assert append(name, text, "merge_schema => true") == 0
    assert sql("FROM lake.current_snapshot()") == version


def test_text_keeps_its_spaces_line_ends_and_emptiness(sql, append, texts):
    sql("CREATE TABLE t (a VARCHAR, b VARCHAR)")
    append("a.csv", 'a,b\n x, y \n"",b\n  \n"1\n2",""\nNA,z\n')
    append("a.csv", 'a,b\nNA,NA\n,\n"NA",\n', "nullstr => 'NA'")
    assert texts() == [(" x", " y "), ("", "b"), ("1\n2", ""), ("NA", "z"), (None, None), ("NA", "")]


def test_an_option_that_would_do_nothing_is_refused(sql, append):
    sql(f"{TABLE}; CREATE TEMP VIEW v AS SELECT 1 AS id")
    with pytest.raises(duckdb.BinderException, match="delim is for CSV files"):
        append("a.json", '{"id": 1}', "delim => ';'")
    with pytest.raises(duckdb.BinderException, match="dateformat is for CSV or JSON files"):
        sql("CALL lake.append('t', 'v', dateformat => '%d')")


def test_rows_of_null_or_empty_text_are_kept(sql, append, texts):
    sql("CREATE TABLE t (n INTEGER); COPY (SELECT unnest([NULL, 1, NULL]) AS n) TO 'b.csv'")
    sql("CALL lake.append('t', 'b.csv')")
    append("a.csv", 'n\n2\n""\n  \n')
    append("a.csv", "n,\n3,\n,\n")
    assert texts() == [(None,), ("1",), (None,), ("2",), (None,), ("3",)]
    sql("CREATE OR REPLACE TABLE t (a VARCHAR, b VARCHAR)")
    append("a.csv", 'a,b\n"",""\n,\n , \n\n,""\n')
    append("a.csv", '"a","b"\n"x",""\n"",""\n,\n')
    assert texts() == [("", ""), (None, ""), ("x", None), (None, None)]


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("Sales report, Q1\nid,name\n1,a\n", "", ["id", "name"]),
        ("Sales report, Q1\n\nid,name,x\n1,a,2\n", "", ["id", "name", "x"]),
        ("Sales report,Q1\nid,name\n1,a\n", "", "may be line 1, or line 2"),
        ("Sales report, Q1\nname,city\nAl,Rome\n", "", "may be line 1, or line 2"),
        ("Sales report, Q1\nname,city\nAl,Rome\n", "header => true, skip => 1", ["name", "city"]),
        ("code,name\nA1,x\n2,y\n3,z\n", "header => true, skip => 0", ["code", "name"]),
        ("code,name\nNA,x\n2,y\n3,z\n", "nullstr => 'NA'", ["code", "name"]),
        ("Staff\nname,city\nAl,Rome\n", "", ["name", "city"]),
        ("Staff\nid, name\n1, Al\n", "", ["id", "name"]),
        ("name\nSmith, John\nDoe, Jane\n", "", "one column whose values hold ','"),
        ("name\nAl\nSmith,John\n", "", "one column whose values hold ','"),
        ("name\nSmith, John\nDoe, Jane\n", "delim => '|'", ["name"]),
    ],
)
def test_the_header_of_a_new_table_is_found_or_asked_for(append, types, text, arguments, expected):
    arguments = f"merge_schema => true{arguments and ', '}{arguments}"
    if isinstance(expected, str):
        with pytest.raises(duckdb.InvalidInputException, match=expected):
            append("a.csv", text, arguments)
    else:
        append("a.csv", text, arguments)
        assert list(types()) == expected


def test_a_wrong_encoding_is_named_as_the_cause(sql, append):
    sql(TABLE)
    windows = PLAIN.replace("Bo", "€").encode("cp1252")
    for contents, arguments, cause in [
        (windows, "", "the file is not UTF-8"),
        (PLAIN.encode("utf-16"), "", "the file is not UTF-8.*'utf-16'"),
        (windows, "encoding => 'latin-1'", "the file is not Latin-1.*'cp1252'"),
        (windows, "encoding => 'cp1252'", "The CSV Reader does not support.*LOAD encodings"),
        (PLAIN.encode("utf-16"), "encoding => 'latin-1'", "its first line has zero bytes.*'utf-16'"),
    ]:
        with pytest.raises(duckdb.InvalidInputException, match=f'"a.csv": {cause}'):
            append("a.csv", contents, arguments)
