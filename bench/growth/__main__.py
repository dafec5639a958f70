"""Measures our extension on lakes of two sizes, one ten times the other, and gives the factor between the times."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path

from bench.growth.cases import CASES
from bench.growth.running import SIZE_FACTOR, Growth, measure
from bench.measuring import machine
from scripts.catalogs import KINDS
from scripts.hosts import BUILD

ROW = "{:<34}{:<10}{:>11}{:>11}{:>8}{:>11}{:>11}{:>10}{:>10}  {}"
HEADINGS = ["case", "catalog", "small ms", "large ms", "factor", "small CPU", "large CPU", "small MB", "large MB", ""]


def case_pattern(pattern: str) -> str:
    if not any(fnmatch(case.name, pattern) for case in CASES):
        raise argparse.ArgumentTypeError(f"no case matches {pattern}; --help lists them")
    return pattern


def arguments() -> argparse.Namespace:
    names = ", ".join(case.name for case in CASES)
    parser = argparse.ArgumentParser(prog="python -m bench.growth", description=__doc__, epilog=f"cases: {names}")
    parser.add_argument("--case", nargs="+", type=case_pattern, default=["*"], help="a name, or a pattern: 'files.*'")
    parser.add_argument("--catalog", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies both sizes")
    parser.add_argument("--output", type=Path, default=BUILD / "bench", help="receives growth.json")
    return parser.parse_args()


def row(growth: Growth) -> str:
    costs = growth.small, growth.large
    return ROW.format(
        growth.case,
        growth.catalog,
        *(f"{cost.seconds * 1000:,.2f}" for cost in costs),
        f"{growth.factor:.1f}×",
        *(f"{cost.cpu_seconds * 1000:,.2f}" for cost in costs),
        *(f"{cost.peak_megabytes:,.0f}" for cost in costs),
        ", ".join(growth.faults),
    ).rstrip()


def main() -> None:
    args = arguments()
    chosen = [case for case in CASES if any(fnmatch(case.name, pattern) for pattern in args.case)]
    results = []
    print(ROW.format(*HEADINGS).rstrip())
    for lake, group in groupby(chosen, lambda case: case.lake):
        print(f"\n{lake.size(args.scale / SIZE_FACTOR):,} and {lake.size(args.scale):,} {lake.unit}", flush=True)
        of_lake = list(group)
        for kind in args.catalog:
            if cases := [case for case in of_lake if kind in case.kinds]:
                for growth in measure(lake, cases, kind, args.scale):
                    results.append(asdict(growth))
                    print(row(growth), flush=True)
    report = {"machine": machine(), "scale": args.scale, "results": results}
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "growth.json").write_text(json.dumps(report, indent=2) + "\n")
    print(f"\nWrote growth.json to {args.output}")


if __name__ == "__main__":
    main()
