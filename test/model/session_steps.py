"""Steps that open and close transactions and attachments."""

from model.steps import require, step


@step(4, in_transaction=False)
def begin(world, _table):
    world.begin()


@step(12, all_tables=True)
def commit(world, _table):
    require(world.in_transaction)
    world.commit()


@step(5, all_tables=True)
def rollback(world, _table):
    require(world.in_transaction)
    world.rollback()


@step(3, in_transaction=False, all_tables=True)
def reattach(world, _table):
    world.detach()
    world.attach()


@step(8, in_transaction=False, all_tables=True)
def hand_over(world, _table):
    """The other extension takes the lake."""
    require(len(world.hosts) > 1)
    world.detach()
    world.hosts.reverse()
    world.statements.append("-- The other extension goes on from here")
    world.attach()
