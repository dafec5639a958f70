"""The register of steps. A step is a function of the world and one of its tables, with at most one commit in it."""

from collections.abc import Callable
from dataclasses import dataclass


class NotApplicable(Exception):
    """Raised before a step has changed anything, to have another drawn."""


@dataclass(frozen=True)
class Step:
    run: Callable
    weight: float
    in_transaction: bool
    cautious: bool
    all_tables: bool
    compares: bool

    def allowed(self, world):
        if world.in_transaction and not self.in_transaction:
            return False
        return self.cautious or not world.draw.cautious


STEPS = []


def step(weight, *, in_transaction=True, cautious=True, all_tables=False, compares=True):
    """`cautious=False` keeps a step from the official extension, and `all_tables` says that it may change any table.

    With `compares=False`, no table is read after it.
    """

    def register(function):
        STEPS.append(Step(function, weight, in_transaction, cautious, all_tables, compares))
        return function

    return register


def require(condition):
    if not condition:
        raise NotApplicable


def pick(draw, candidates):
    require(candidates)
    return draw.choice(candidates)
