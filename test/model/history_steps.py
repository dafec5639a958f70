"""Steps that name past snapshots, go back to them, and give up the rest."""

from copy import deepcopy

from model.checks import check_files
from model.datatypes import quote_text
from model.maintenance_steps import require_idle
from model.steps import pick, require, step


@step(4, in_transaction=False, cautious=False)
def remember(world, table):
    """Keeps a plain copy that a later step can restore, and perhaps a tag that keeps its snapshot."""
    copy = f"remembered_{next(world.draw.numbers)}"
    world.plain(f"CREATE TABLE {copy} AS FROM {table.sql}")
    world.remembered.append((world.newest, deepcopy(table), copy))
    if world.draw.chance(0.3):
        world.on_lake(f"CALL lake.create_tag('{copy}')")
        world.tags[copy] = world.newest


@step(0.5, in_transaction=False, cautious=False)
def drop_tag(world, _table):
    name = pick(world.draw, sorted(world.tags))
    world.on_lake(f"CALL lake.drop_tag('{name}')")
    del world.tags[name]


@step(6, cautious=False, all_tables=True)
def restore(world, _table):
    visible = world.visible_versions
    version, then, copy = pick(world.draw, [entry for entry in world.remembered if entry[0] in visible])
    table = deepcopy(then)
    present = world.state.find(then.identity)
    if present:
        table.name = present.name
        world.plain(f"DROP TABLE {present.sql}")
        world.tables[world.tables.index(present)] = table
    else:
        # It comes back once, as a table whose change feed begins anew.
        require(not world.in_transaction and len(world.tables) < 3)
        table.identity = next(world.draw.numbers)
        world.row_ids[table.identity] = dict(world.row_ids[then.identity])
        world.remembered = [entry for entry in world.remembered if entry[1].identity != then.identity]
        world.tables.append(table)
    world.copy_plain(table, f"{world.committed.schema}.{copy}", world.state)
    moment = quote_text(copy) if copy in world.tags else version
    world.on_lake(f"RESTORE TABLE {table.sql} TO VERSION AS OF {moment}")
    world.note_restore(table)


@step(3, cautious=False, all_tables=True)
def optimize(world, table):
    paths = ["id", *(path for path, _ in table.leaves(world.draw))]
    columns = world.draw.sample(paths, world.draw.randint(0, min(2, len(paths))))
    world.flush_on_lake(f"OPTIMIZE {table.sql}" + (f" ZORDER BY ({', '.join(columns)})" if columns else ""))


@step(0.7, in_transaction=False, cautious=False, all_tables=True)
def vacuum(world, _table):
    require_idle(world)
    before = world.lake.files()
    [foreseen] = world.ask_lake("CALL lake.vacuum(retain => INTERVAL 0 DAYS, dry_run => true)")
    assert world.lake.files() == before, "a dry run deleted files"
    [(snapshots, files, _)] = [done] = world.on_lake("CALL lake.vacuum(retain => INTERVAL 0 DAYS)")
    expired = world.forget(sorted(world.history)[:-1])
    assert (done, snapshots, files) == (foreseen, len(expired), len(before - world.lake.files()))
    check_files(world)
