"""Runs one workload on one catalog with several contenders."""

from __future__ import annotations

import math
import os
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from bench.fixtures import copy_of
from bench.latency import added_latency
from bench.measuring import Contender, Measure, OfLimit, Samples, Workload, in_one_process
from scripts.catalogs import Lake
from scripts.hosts import OFFICIAL, OURS

LIMIT = "limit"


@dataclass(frozen=True)
class Result:
    workload: str
    title: str
    catalog: str
    our_seconds: float
    official_seconds: float
    limit_seconds: float | None
    ratio: float
    target: float


def agree(left: object, right: object) -> bool:
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(agree, left, right))
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=1e-9)  # a parallel sum has no fixed order
    return left == right


def medians(
    workload: Workload, kind: str, sides: dict[str, tuple[Contender, Measure]], scale: float, latency: float
) -> dict[str, float]:
    """The sides take turns, and all but the limit must give the same answers."""
    seconds: dict[str, list[float]] = {side: [] for side in sides}
    lakes: dict[str, Lake] = {}
    with ExitStack() as copies:
        for round_number in range(workload.rounds):
            if workload.spoils_lake or not lakes:
                copies.close()
                lakes = {side: copies.enter_context(copy_of(workload.fixture, kind, scale)) for side in sides}
            samples: dict[str, Samples] = {}
            with added_latency(latency):
                # Whoever follows a large write is slower, even after a sync.
                for side in reversed(sides) if round_number % 2 else sides:
                    contender, measure = sides[side]
                    os.sync()  # or the first commit would wait for what others left unsynced
                    samples[side] = measure(contender, lakes[side], scale)
                    seconds[side] += samples[side].seconds
            for one, other in pairwise(side for side in sides if side != LIMIT):
                for left, right in zip(samples[one].answers, samples[other].answers, strict=True):
                    if not agree(left, right):
                        raise SystemExit(f"{workload.name} on {kind}: {one} answers {left}, {other} {right}")
    return {side: median(times) for side, times in seconds.items()}


def compare(workload: Workload, kind: str, extension: str, scale: float, latency: float) -> Result:
    sides = {"ours": (Contender(extension), workload.measure), "official": (Contender(OFFICIAL), workload.measure)}
    if workload.limit:
        sides[LIMIT] = Contender(OFFICIAL), in_one_process(workload.limit)
    seconds = medians(workload, kind, sides, scale, latency)
    ours, official, limit = seconds["ours"], seconds["official"], seconds.get(LIMIT)
    aim = workload.targets[kind]
    target = round(official / (aim.factor * seconds[LIMIT]), 2) if isinstance(aim, OfLimit) else aim
    return Result(workload.name, workload.title, kind, ours, official, limit, official / ours, target)


def compare_hosts(workload: Workload, kind: str, hosts: list[str], scale: float, latency: float) -> dict[str, float]:
    sides = {version: (Contender(OURS, version), workload.measure) for version in hosts}
    return medians(workload, kind, sides, scale, latency)


def compare_builds(workload: Workload, kind: str, other: str, scale: float, latency: float) -> dict[str, float]:
    sides = {build: (Contender(build), workload.measure) for build in (other, OURS)}
    return medians(workload, kind, sides, scale, latency)
