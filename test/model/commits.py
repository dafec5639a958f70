"""What a commit should do to the lake, given what its rivals have committed since it began.

The lake may refuse more than is refused here. A commit that it accepts must lose nothing of a rival's.
"""

from copy import deepcopy

from model.datatypes import cast_type, null_with, quote_name, quote_text
from model.probes import differing_ids


def apply_commit(world, transaction):
    """Brings the committed state up to date. Returns whether a rival had changed one of the same tables."""
    committed = world.committed
    shares_table = False
    for before in transaction.at_start.tables:
        mine = transaction.state.find(before.identity)
        theirs = committed.find(before.identity)
        if not differs(transaction, before, transaction.state):
            continue
        assert theirs, f"{before.sql} was changed after a rival had dropped it"
        shares_table |= differs(transaction, before, committed)
        if mine:
            apply_changes(world, transaction, before, mine, theirs)
        else:
            apply_drop(world, transaction, before, theirs)
    for mine in transaction.state.tables:
        if not transaction.at_start.find(mine.identity):
            world.copy_plain(mine, f"{transaction.state.schema}.{mine.sql}", committed)
            committed.tables.append(mine)
    return shares_table


def differs(transaction, before, state):
    now = state.find(before.identity)
    return now != before or state.rows(now) != transaction.at_start.rows(before)


def apply_drop(world, transaction, before, theirs):
    assert theirs.name == before.name, f"{before.sql} was dropped after a rival had renamed it"
    if before.identity in transaction.read and theirs.shape == before.shape:
        is_unchanged = world.committed.rows(theirs) == transaction.at_start.rows(before)
        assert is_unchanged, f"{before.sql} was read and dropped after a rival had changed its rows"
    world.plain(f"DROP TABLE {world.committed.schema}.{theirs.sql}")
    world.committed.tables.remove(theirs)


def apply_changes(world, transaction, before, mine, theirs):
    committed = world.committed
    rows_before = transaction.at_start.rows(before)
    my_rows = f"{transaction.state.schema}.{mine.sql}"
    their_rows = f"{committed.schema}.{theirs.sql}"
    if mine.shape == before.shape and transaction.state.rows(mine) == rows_before:  # only renamed
        result, rows = deepcopy(theirs), their_rows
    elif theirs.shape != before.shape:
        assert mine.shape == before.shape, f"{before.sql} was altered after a rival had altered it"
        assert before.identity not in transaction.restored, f"{before.sql} was restored, but for a rival's columns"
        values = ", ".join(value_after_additions(column, mine) for column in theirs.columns)
        my_rows = f"(SELECT id, {values} FROM {my_rows})"
        result, rows = deepcopy(theirs), combine_rows(world, transaction, before.identity, my_rows, their_rows, [])
    else:
        result, rows = deepcopy(mine), my_rows
        if their_ids := differing_ids(rows_before, committed.rows(theirs)):
            assert before.identity not in transaction.restored, f"{before.sql} was restored, but for a rival's rows"
            lost = their_ids & transaction.changed_ids[before.identity]
            assert not lost, f"both this commit and a rival changed the ids {sorted(lost)} of {before.sql}"
            alterations = transaction.alterations[before.identity]
            rows = combine_rows(world, transaction, before.identity, my_rows, their_rows, alterations)

    assert before.name in (mine.name, theirs.name), f"{before.sql} was renamed after a rival had renamed it"
    result.name = theirs.name if mine.name == before.name else mine.name
    world.plain(f"ALTER TABLE {their_rows} RENAME TO replaced")
    replaced = f"{committed.schema}.replaced"
    world.copy_plain(result, replaced if rows == their_rows else rows, committed)
    world.plain(f"DROP TABLE {replaced}")
    committed.tables[committed.tables.index(theirs)] = result


def value_after_additions(column, mine):
    """A column of the committed table, over the rows of `mine`. Rivals may add and rename columns and fields."""
    old = next((old for old in mine.columns if old.first_name == column.first_name), None)
    if not old:
        return f"({column.initial_default or 'NULL'})::{cast_type(column.type)}"
    if old.type == column.type:
        return old.sql
    values = [f"{old.sql}[{quote_text(name)}]" for name, _ in old.type.fields]
    values += [f"NULL::{type_.sql}" for _, type_ in column.type.fields[len(values) :]]
    fields = zip(column.type.fields, values, strict=True)
    struct = ", ".join(f"{quote_name(name)}: {value}" for (name, _), value in fields)
    return null_with(old.sql, f"{{{struct}}}", column.type)


def combine_rows(world, transaction, identity, my_rows, their_rows, alterations):
    """Makes the transaction's alterations and changes to the rivals' rows. Returns the plain table with the result."""
    combined = f"{transaction.state.schema}.combined"
    world.plain(f"CREATE OR REPLACE TABLE {combined} AS FROM {their_rows}")
    for change in alterations:
        world.plain(f"ALTER TABLE {combined} {change}")
    is_mine = f"list_contains({sorted(transaction.changed_ids[identity])}::BIGINT[], id)"
    world.plain(f"DELETE FROM {combined} WHERE {is_mine}; INSERT INTO {combined} FROM {my_rows} WHERE {is_mine}")
    return combined
