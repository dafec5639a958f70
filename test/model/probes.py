"""A probe is one query of a table, kept with the plain table's answer so that it can be asked again of the past."""

from dataclasses import dataclass, field

from model.tables import draw_filter

ALL_ROWS = "all rows"


@dataclass
class Probe:
    table_name: str
    table_sql: str
    layout: list[tuple[str, str]]
    parts: dict[str, str]
    expected: dict[str, list] = field(default_factory=dict)

    @property
    def rows(self):
        """Each row's text, by its id."""
        return dict(self.expected.get(ALL_ROWS, []))

    def query(self, parts, version=None):
        source = f"{self.table_sql} AS r" + ("" if version is None else f" AT (VERSION => {version})")
        return "\nUNION ALL ".join(self.parts[part].replace("<source>", source) for part in parts)


def draw_probe(draw, table):
    """Every part gives its name, an id, some text and a row id, so that one UNION can carry them all."""
    parts = {
        ALL_ROWS: f"SELECT '{ALL_ROWS}', id, r::VARCHAR, rowid FROM <source>",
        "types": "SELECT DISTINCT 'types', 0, typeof(r), NULL FROM <source>",
        "count": "SELECT 'count', count(*), '', NULL FROM <source>",
    }
    for name in ("first filter", "second filter"):
        parts[name] = f"SELECT '{name}', id, '', NULL FROM <source> WHERE {draw_filter(draw, table)}"
    path = draw.choice([path for path, _ in table.leaves(draw)] or ["id"])
    parts["bounds"] = f"SELECT 'bounds', 0, [min({path}), max({path})]::VARCHAR, NULL FROM <source>"
    return Probe(table.name, table.sql, [(column.name, column.type.sql) for column in table.columns], parts)


def differing_ids(before, after):
    """The ids that were inserted, deleted or updated between two `Probe.rows`."""
    return {id_ for id_, _ in before.items() ^ after.items()}


def by_part(rows):
    parts = {}
    for part, id_, text, _ in rows:
        parts.setdefault(part, []).append((id_, text))
    return {part: sorted(found) for part, found in parts.items()}
