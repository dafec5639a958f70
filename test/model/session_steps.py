"""Steps that open and close transactions and attachments."""

from model.steps import require, step


# It reads no table, so that rivals can move the rows before the transaction first sees them.
@step(4, in_transaction=False, compares=False)
def begin(world, _table):
    world.begin()


@step(12, in_transaction=False, cautious=False, compares=False)
def begin_among_rivals(world, _table):
    require(world.overlaps and not world.open_sessions)
    world.begin()


@step(50, in_transaction=False, cautious=False, compares=False)
def begin_beside_another(world, _table):
    require(1 <= len(world.open_sessions) <= 2)
    world.begin()


@step(12, all_tables=True)
def commit(world, _table):
    require(world.in_transaction)
    world.commit()


# Few transactions could commit if all of them waited for many rivals.
@step(40, cautious=False, all_tables=True)
def commit_after_rival(world, _table):
    require(world.has_rival and world.transaction.has_written)
    world.commit()


@step(5, all_tables=True)
def rollback(world, _table):
    require(world.in_transaction)
    world.rollback()


@step(3, in_transaction=False, all_tables=True)
def reattach(world, _table):
    world.reattach()


@step(5, in_transaction=False, cautious=False, all_tables=True)
def migrate(world, _table):
    world.migrate()


@step(8, in_transaction=False, all_tables=True)
def hand_over(world, _table):
    """The other extension takes the lake."""
    require(world.takes_turns)
    world.detach()
    world.switch_to(next(session for session in world.sessions if session is not world.session))
