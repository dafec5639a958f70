"""Parses the part of DuckDB's sqllogictest dialect that test/sql uses."""

from dataclasses import dataclass, field
from itertools import takewhile


@dataclass
class Record:
    line: int
    header: str
    sql: str = ""
    expected: list[str] = field(default_factory=list)
    body: list["Record"] = field(default_factory=list)


def parse(text):
    return _records(enumerate(text.split("\n"), 1))


def _records(lines):
    records = []
    for number, line in lines:
        if not line.strip() or line.startswith("#"):
            continue
        word = line.split()[0]
        if word == "endloop":
            break
        record = Record(number, line)
        if word in ("loop", "foreach"):
            record.body = _records(lines)
        elif word in ("statement", "query"):
            block = list(takewhile(bool, (text for _, text in lines)))
            divider = block.index("----") if "----" in block else len(block)
            record.sql, record.expected = "\n".join(block[:divider]), block[divider + 1 :]
        records.append(record)
    return records
