"""Checks of a whole lake, beyond the rows of its tables."""

from pathlib import PurePath

import duckdb

from model.datatypes import quote_name, quote_text

METADATA = "__ducklake_metadata_lake"


def check_files(world):
    """After a cleanup, the files on disk are exactly those that the catalog names."""
    paths = world.ask_lake(
        f"SELECT path FROM {METADATA}.ducklake_data_file UNION ALL SELECT path FROM {METADATA}.ducklake_delete_file"
    )
    named, on_disk = {PurePath(path).name for (path,) in paths}, {path.name for path in world.lake.files()}
    assert named <= on_disk, f"files are missing: {named - on_disk}"
    assert on_disk <= named or world.draw.cautious, f"files were left behind: {on_disk - named}"


def check_soundness(world):
    problems = world.ask_lake("FROM lake.verify(deep => true)")
    assert not problems, f"verify() finds {problems}"


def check_history(world):
    """Wherever the snapshot before survives, the history accounts for the change in a table's number of rows."""
    for table in world.tables:
        entries = world.ask_lake(f"DESCRIBE HISTORY {table.sql}")
        growth = {version: added - (removed or 0) for version, _, _, added, removed, *_ in entries}
        counts = {
            v: len(probes[table.identity].rows) for v, probes in world.history.items() if table.identity in probes
        }
        for version in counts.keys() & {version + 1 for version in counts}:
            expected = counts[version] - counts[version - 1]
            assert growth.get(version, 0) == expected, f"snapshot {version} adds {expected} rows, and has {entries}"


def check_some_change_feed(world):
    """Replays the feed between two snapshots with no expired one between them."""
    end = start = world.draw.choice(world.visible_versions)
    while start - 1 in world.history:
        start -= 1
    if start < end:
        start = world.draw.randrange(start, end)
        for identity in world.history[end]:
            check_change_feed(world, identity, start, end)


def check_change_feed(world, identity, start, end):
    before, after = world.history[start].get(identity), world.history[end][identity]
    row_ids = world.row_ids[identity]
    # The feed has the columns of its end; a row last seen with other columns is known by its id alone.
    same_layout = before and before.layout == after.layout
    rows = {row_ids[id_]: (id_, text if same_layout else None) for id_, text in (before.rows if before else {}).items()}
    columns = ", ".join(quote_name(name) for name, _ in after.layout)
    is_restored = any(start < version <= end for version in world.restored_at[identity])
    is_successor = any(probe.table_name == after.table_name for probe in world.history[start].values()) and not before
    if world.in_transaction and (is_restored or is_successor):
        return  # a refusal would end the transaction
    try:
        changes = world.ask_lake(
            "SELECT change_type IN ('insert', 'update_postimage') AS adds, rowid, id, "
            f"struct_pack(id, {columns})::VARCHAR "
            f"FROM lake.table_changes({quote_text(after.table_name)}, {start + 1}, {end}) ORDER BY snapshot_id, adds"
        )
    except duckdb.InvalidInputException as error:
        # Only a restore or a change of type gives a name to a second table or column here.
        cause = "the place of another table" if is_successor else 'column "' if is_restored else None
        if cause and "Cannot list the changes" in str(error) and cause in str(error):
            return
        raise
    # A column that a restore brings back is NULL in the rows that were written without it.
    for adds, row_id, id_, text in changes:
        if adds:
            assert row_id not in rows, f"the feed adds row id {row_id}, which is there already"
            rows[row_id] = id_, text
        else:
            removed = rows.pop(row_id, None)
            is_same = removed in ((id_, text), (id_, None)) or (is_restored and removed and removed[0] == id_)
            assert is_same, f"the feed removes {text}, but row {row_id} was {removed}"
    expected = after.rows
    replayed = {row_id: text or expected.get(id_) for row_id, (id_, text) in rows.items()}
    wanted = {row_ids[id_]: text for id_, text in expected.items()}
    assert replayed == wanted, f"replaying the feed differs in {set(replayed.items()) ^ set(wanted.items())}"
