"""Runs our extension and the official one side by side. A ratio is their time over ours."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from bench import aging, keys
from bench.chart import chart
from bench.comparison import Result, compare, compare_builds, compare_hosts
from bench.measuring import Workload, machine
from bench.workloads import WORKLOADS
from scripts import versions
from scripts.catalogs import KINDS
from scripts.hosts import BUILD, OFFICIAL, OURS

# Each prints a table of its own.
REPORTS = {"keys": keys.report, "aging": aging.report}
ROW = "{:<48}{:<10}{:>12}{:>12}{:>12}{:>9}{:>9}  {}"


def arguments() -> argparse.Namespace:
    names = [*(workload.name for workload in WORKLOADS), *REPORTS]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--workload", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--catalog", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the size of every lake")
    parser.add_argument("--repeat", type=int, default=1, help="multiplies the rounds, to lessen the noise")
    parser.add_argument("--latency", type=float, default=0.0, help="milliseconds added to a PostgreSQL round trip")
    parser.add_argument("--extension", choices=[OURS, OFFICIAL], default=OURS, help="official shows the noise")
    parser.add_argument("--hosts", action="store_true", help="compare our builds for each version of DuckDB instead")
    parser.add_argument("--against", type=Path, metavar="FILE", help="compare with another build of ours instead")
    parser.add_argument("--output", type=Path, default=BUILD / "bench", help="receives results.json and chart.svg")
    return parser.parse_args()


def row(result: Result) -> str:
    times = (result.our_seconds, result.official_seconds, result.limit_seconds)
    milliseconds = ("" if seconds is None else f"{seconds * 1000:,.2f}" for seconds in times)
    verdict = "" if result.ratio >= result.target else "below target"
    return ROW.format(result.title, result.catalog, *milliseconds, f"{result.ratio:.2f}×", f"{result.target}×", verdict)


def selected(args: argparse.Namespace) -> list[tuple[Workload, str]]:
    workloads = [replace(each, rounds=each.rounds * args.repeat) for each in WORKLOADS if each.name in args.workload]
    return [(workload, kind) for workload in workloads for kind in args.catalog if kind in workload.targets]


def print_changes(
    args: argparse.Namespace, sides: list[str], measure: Callable[[Workload, str], dict[str, float]]
) -> None:
    """Each side's time, and its change from that of the first."""
    line = "{:<48}{:<10}" + "{:>20}" * len(sides)
    print(line.format("workload", "catalog", *(f"{side} ms" for side in sides)), flush=True)
    for workload, kind in selected(args):
        seconds = list(measure(workload, kind).values())
        cells = (f"{time * 1000:,.2f} ({time / seconds[0] - 1:+.0%})" for time in seconds)
        print(line.format(workload.title, kind, *cells), flush=True)


def across_hosts(args: argparse.Namespace) -> None:
    hosts = versions.runnable()
    print_changes(args, hosts, partial(compare_hosts, hosts=hosts, scale=args.scale, latency=args.latency / 1000))


def across_builds(args: argparse.Namespace) -> None:
    other = str(args.against.resolve())
    measure = partial(compare_builds, other=other, scale=args.scale, latency=args.latency / 1000)
    print_changes(args, ["other build", "this build"], measure)


def against_official(args: argparse.Namespace) -> None:
    print(ROW.format("workload", "catalog", "ours ms", "official ms", "limit ms", "ratio", "target", ""), flush=True)
    results = []
    for workload, kind in selected(args):
        results.append(compare(workload, kind, args.extension, args.scale, args.latency / 1000))
        print(row(results[-1]), flush=True)
    report = {
        "machine": machine(),
        "extension": args.extension,
        "scale": args.scale,
        "latency_ms": args.latency,
        "results": [asdict(result) for result in results],
    }
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "results.json").write_text(json.dumps(report, indent=2) + "\n")
    (args.output / "chart.svg").write_text(chart(results))
    print(f"Wrote results.json and chart.svg to {args.output}")


def main() -> None:
    args = arguments()
    if args.against:
        across_builds(args)
    elif args.hosts:
        across_hosts(args)
    else:
        if selected(args):
            against_official(args)
        for name, report in REPORTS.items():
            if name in args.workload:
                report(args.catalog, args.scale)


if __name__ == "__main__":
    main()
