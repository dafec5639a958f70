"""Steps that must leave every surviving snapshot as it was."""

from model.checks import check_files
from model.steps import require, step

maintenance = {"in_transaction": False, "all_tables": True}


def require_own_transaction_if_cautious(world):
    require(not (world.draw.cautious and world.in_transaction))


def require_idle(world):
    """Deletion without a cutoff may take the files that an open transaction reads."""
    require(not world.open_sessions)


@step(3, all_tables=True)
def flush(world, _table):
    require_own_transaction_if_cautious(world)
    world.flush_on_lake("CALL ducklake_flush_inlined_data('lake')")


@step(3, all_tables=True)
def merge_files(world, _table):
    require_own_transaction_if_cautious(world)
    world.on_lake("CALL ducklake_merge_adjacent_files('lake')")


# After a rewrite, the official extension recomputes a table's bounds too narrowly and loses rows by them.
@step(2, cautious=False, all_tables=True)
def rewrite(world, _table):
    world.on_lake(f"CALL ducklake_rewrite_data_files('lake', delete_threshold => {world.draw.choice([0, 0.3])})")


@step(1, cautious=False, **maintenance)
def checkpoint(world, _table):
    world.on_lake("CHECKPOINT lake")


@step(2, **maintenance)
def expire(world, _table):
    # A transaction whose own snapshot has expired may fail at any read.
    in_use = {session.transaction.snapshot for session in world.open_sessions}
    old = [version for version in sorted(world.history)[:-1] if version not in in_use]
    require(old)
    count = world.draw.randint(1, max(1, len(old) // 2))
    expire_versions(world, old[:count] if world.draw.chance(0.5) else world.draw.sample(old, count))


def expire_versions(world, versions):
    world.on_lake(f"CALL ducklake_expire_snapshots('lake', versions => {versions})")
    world.forget(versions)


@step(2, **maintenance)
def cleanup(world, _table):
    require_idle(world)
    world.on_lake("CALL ducklake_cleanup_old_files('lake', cleanup_all => true)")
    check_files(world)


@step(0.5, **maintenance)
def sweep_orphans(world, _table):
    # It spares the files of open transactions, but knows only those of its own attachment.
    require(all(session.host == world.session.host for session in world.open_sessions))
    removed = world.on_lake("CALL ducklake_delete_orphaned_files('lake', cleanup_all => true)")
    assert not removed or world.draw.cautious, f"there were orphans: {removed}"
