"""What the model knows of a table, and random SQL about it. Each table also has a unique `id` that never changes."""

from dataclasses import dataclass, field

from model.datatypes import Scalar, Struct, cast_type, draw_type, one_of, quote_name, quote_text, value_or_null

# The official extension records that files hold no values of these types, and then skips the files.
WRONGLY_PRUNED = {"TIMETZ", "INTERVAL"}
KEYS = ("PRIMARY KEY (id)", "UNIQUE (id)")
CHECK = "CHECK (id >= 0)"


@dataclass
class Column:
    name: str
    type: object
    default: str | None = None
    not_null: bool = False
    # What the rows from before ADD COLUMN hold.
    initial_default: str | None = field(default=None, compare=False)
    first_name: str = field(init=False, compare=False)

    def __post_init__(self):
        self.first_name = self.name

    @property
    def sql(self):
        return quote_name(self.name)

    @property
    def definition(self):
        default = f" DEFAULT {self.default}" if self.default else ""
        return f"{self.sql} {self.type.sql}{default}{' NOT NULL' if self.not_null else ''}"

    @property
    def ordered(self):
        return isinstance(self.type, Scalar) and self.type.ordered

    def value(self, draw):
        return self.type.value(draw) if self.not_null else value_or_null(self.type, draw)

    def values(self, draw, row_id):
        """An expression over a few values, so that files have narrow bounds and filters can skip them."""
        values = [self.value(draw) for _ in range(draw.randint(1, 3))]
        return one_of(f"{row_id} % {len(values)}", values) if values[1:] else values[0]


@dataclass
class IdCounter:
    """All copies of a table share one, so that overlapping transactions never insert the same id."""

    next: int = 0

    def __deepcopy__(self, _memo):
        return self


@dataclass
class Table:
    identity: int
    name: str
    columns: list[Column]
    partitioned_by: list[Column] = field(default_factory=list)
    sorted_by: list[Column] = field(default_factory=list)
    # SQL for each, over `id` alone.
    constraints: tuple[str, ...] = ()
    ids: IdCounter = field(default_factory=IdCounter)

    @property
    def next_id(self):
        return self.ids.next

    @property
    def shape(self):
        """All that an ALTER can change, but for the name."""
        return self.columns, self.partitioned_by, self.sorted_by

    @property
    def sql(self):
        return quote_name(self.name)

    @property
    def definition(self):
        members = ["id BIGINT", *(column.definition for column in self.columns), *self.constraints]
        return f"{self.sql} ({', '.join(members)})"

    def new_ids(self, count):
        self.ids.next += count
        return f"range({self.next_id - count}, {self.next_id})"

    def leaves(self, draw):
        """Each column and struct field that can be compared: its SQL and its type."""
        if draw.cautious:  # the official extension also keeps wrong bounds for altered fields
            return [(c.sql, c.type) for c in self.columns if c.ordered and c.type.sql not in WRONGLY_PRUNED]

        def walk(path, type_):
            if isinstance(type_, Struct):
                for name, field_type in type_.fields:
                    yield from walk(f"{path}.{quote_name(name)}", field_type)
            elif isinstance(type_, Scalar) and type_.ordered:
                yield path, type_

        return [leaf for column in self.columns for leaf in walk(column.sql, column.type)]


def draw_default(draw, column):
    if not column.ordered or "\0" in (text := column.type.text(draw)):
        return None
    return quote_text(text) if draw.cautious or draw.chance(0.5) else f"{quote_text(text)}::{cast_type(column.type)}"


def draw_column(draw):
    column = Column(draw.name("c"), draw_type(draw))
    if draw.chance(0.3):
        column.default = draw_default(draw, column)
    return column


def draw_constraints(draw):
    return tuple(sql for sql in (draw.choice(KEYS), CHECK) if not draw.cautious and draw.chance(0.7))


def draw_row_count(draw):
    """On either side of every inlining limit that the model sets."""
    return draw.choice([1, 2, 3, 4, 10, 11, 25, 40])


def draw_id_filter(draw, table):
    start = draw.randint(0, table.next_id)
    return draw.choice([f"id BETWEEN {start} AND {start + draw_row_count(draw) - 1}", f"id % 3 = {start % 3}"])


def draw_filter(draw, table):
    if draw.chance(0.15):
        return f"({draw_filter(draw, table)} {draw.choice(['AND', 'OR'])} {draw_filter(draw, table)})"
    if draw.chance(0.15):
        return f"{draw.choice(table.columns).sql} IS {draw.choice(['', 'NOT '])}NULL"
    leaves = table.leaves(draw)
    if not leaves or draw.chance(0.15):
        return draw_id_filter(draw, table)
    path, type_ = draw.choice(leaves)
    # The official extension skips files of NULLs for IS DISTINCT FROM.
    operator = draw.choice(["=", "=", "<>", "<", "<=", ">", ">=", "IN", "<>" if draw.cautious else "IS DISTINCT FROM"])
    operand = f"({type_.value(draw)}, {type_.value(draw)})" if operator == "IN" else type_.value(draw)
    return f"{path} {operator} {operand}"
