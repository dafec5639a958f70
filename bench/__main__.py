"""Runs our extension and the official one side by side. A ratio is their time over ours."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from bench.chart import chart
from bench.comparison import Result, compare
from bench.measuring import machine
from bench.workloads import WORKLOADS
from scripts.catalogs import KINDS
from scripts.hosts import BUILD, OFFICIAL, OURS

ROW = "{:<40}{:<10}{:>12}{:>12}{:>12}{:>9}{:>9}  {}"


def arguments() -> argparse.Namespace:
    names = [workload.name for workload in WORKLOADS]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--workload", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--catalog", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the size of every lake")
    parser.add_argument("--latency", type=float, default=0.0, help="milliseconds added to a PostgreSQL round trip")
    parser.add_argument("--extension", choices=[OURS, OFFICIAL], default=OURS, help="official shows the noise")
    parser.add_argument("--output", type=Path, default=BUILD / "bench", help="receives results.json and chart.svg")
    return parser.parse_args()


def row(result: Result) -> str:
    times = (result.our_seconds, result.official_seconds, result.limit_seconds)
    milliseconds = ("" if seconds is None else f"{seconds * 1000:,.2f}" for seconds in times)
    verdict = "" if result.ratio >= result.target else "below target"
    return ROW.format(result.title, result.catalog, *milliseconds, f"{result.ratio:.2f}×", f"{result.target}×", verdict)


def main() -> None:
    args = arguments()
    print(ROW.format("workload", "catalog", "ours ms", "official ms", "limit ms", "ratio", "target", ""), flush=True)
    results = []
    for workload in WORKLOADS:
        for kind in args.catalog:
            if workload.name in args.workload and kind in workload.targets:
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


if __name__ == "__main__":
    main()
