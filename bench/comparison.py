"""Runs one workload on one catalog with both extensions."""

from __future__ import annotations

import math
import os
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

from bench.fixtures import copy_of
from bench.latency import added_latency
from bench.measuring import Measure, Samples, Workload, in_one_process
from scripts.catalogs import Lake
from scripts.hosts import OFFICIAL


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


def compare(workload: Workload, kind: str, extension: str, scale: float, latency: float) -> Result:
    sides: dict[str, tuple[str, Measure]] = {
        "ours": (extension, workload.measure),
        "official": (OFFICIAL, workload.measure),
    }
    if workload.limit:
        sides["limit"] = OFFICIAL, in_one_process(workload.limit)
    seconds: dict[str, list[float]] = {side: [] for side in sides}
    lakes: dict[str, Lake] = {}
    with ExitStack() as copies:
        for _ in range(workload.rounds):
            if workload.spoils_lake or not lakes:
                copies.close()
                lakes = {side: copies.enter_context(copy_of(workload.fixture, kind, scale)) for side in sides}
            samples: dict[str, Samples] = {}
            with added_latency(latency):
                for side, (contender, measure) in sides.items():
                    os.sync()  # or the first commit would wait for what others left unsynced
                    samples[side] = measure(contender, lakes[side], scale)
                    seconds[side] += samples[side].seconds
            for our_answer, their_answer in zip(samples["ours"].answers, samples["official"].answers, strict=True):
                if not agree(our_answer, their_answer):
                    raise SystemExit(f"{workload.name} on {kind}: we answer {our_answer}, they {their_answer}")
    ours, official = median(seconds["ours"]), median(seconds["official"])
    limit = median(seconds["limit"]) if workload.limit else None
    return Result(workload.name, workload.title, kind, ours, official, limit, official / ours, workload.targets[kind])
