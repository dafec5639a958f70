"""One seed of the model test."""

from contextlib import suppress

from model import (  # noqa: F401 (they register)
    history_steps,
    key_steps,
    layout_steps,
    maintenance_steps,
    row_steps,
    schema_steps,
    session_steps,
)
from model.checks import check_history, check_some_change_feed, check_soundness
from model.steps import STEPS, NotApplicable


def choose_session(world):
    """Mostly an open transaction goes on, or a rival gets in its way."""
    draw = world.draw
    if world.open_sessions and draw.chance(0.5):
        session = draw.choice(world.open_sessions)
    elif world.open_sessions or draw.chance(0.2):
        session = draw.choice(world.sessions)
    else:
        return
    if session is not world.session:
        world.switch_to(session)


def take_step(world):
    draw = world.draw
    if not world.tables:  # at the start, or after two transactions have each dropped one
        schema_steps.create_table(world, None)
        world.compare(world.tables)
    allowed = [step for step in STEPS if step.allowed(world)]
    while True:
        [step] = draw.choices(allowed, [step.weight for step in allowed])
        table = draw.choice(world.tables)
        with suppress(NotApplicable):
            step.run(world, table)
            draw.operations[step.run.__name__] += 1
            if step.compares:
                world.compare(world.tables if step.all_tables else [table])
            return


def look_back(world):
    # The official extension lets uncommitted changes into the past, and its feed repeats changes.
    if not (world.draw.cautious and world.in_transaction):
        world.compare_past(world.draw.choice(world.visible_versions))
    if not world.draw.cautious:
        check_some_change_feed(world)


def finish(world):
    while world.open_sessions:
        world.switch_to(world.draw.choice(world.open_sessions))
        world.commit()
        world.compare(world.tables)
    if world.takes_turns:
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


def run(world, steps):
    world.switch_to(world.session)
    world.compare([])
    for _ in range(steps):
        if world.overlaps:
            choose_session(world)
        take_step(world)
        if world.draw.chance(0.15):
            look_back(world)
    finish(world)
    # Each attachment must still read the tables, whichever of them has cleaned up.
    for session in world.sessions:
        if session.host in world.attached_hosts:
            world.switch_to(session)
            world.compare(world.tables)
            world.detach()
