"""One seed of the model test."""

from contextlib import suppress

from model import (  # noqa: F401 (they register)
    history_steps,
    layout_steps,
    maintenance_steps,
    row_steps,
    schema_steps,
    session_steps,
)
from model.checks import check_history, check_some_change_feed, check_soundness
from model.steps import STEPS, NotApplicable


def take_step(world):
    draw = world.draw
    allowed = [step for step in STEPS if step.allowed(world)]
    while True:
        [step] = draw.choices(allowed, [step.weight for step in allowed])
        table = draw.choice(world.tables)
        with suppress(NotApplicable):
            step.run(world, table)
            draw.operations[step.run.__name__] += 1
            world.compare(world.tables if step.all_tables else [table])
            return


def look_back(world):
    # The official extension lets uncommitted changes into the past, and its feed repeats changes.
    if not (world.draw.cautious and world.in_transaction):
        world.compare_past(world.draw.choice(sorted(world.history)))
    if not world.draw.cautious:
        check_some_change_feed(world)


def finish(world):
    if world.in_transaction:
        world.commit()
        world.compare(world.tables)
    if len(world.hosts) > 1:
        session_steps.hand_over(world, None)
    for version in world.history:
        world.compare_past(version)
    look_back(world)
    if not world.draw.cautious:
        check_history(world)
        check_soundness(world)
    if old := sorted(world.history)[:-1]:
        maintenance_steps.expire_versions(world, old)
    maintenance_steps.cleanup(world, None)
    world.compare(world.tables)


def run(world, steps):
    world.attach()
    world.compare([])
    schema_steps.create_table(world, None)
    world.compare(world.tables)
    for _ in range(steps):
        take_step(world)
        if world.draw.chance(0.15):
            look_back(world)
    finish(world)
    world.detach()
