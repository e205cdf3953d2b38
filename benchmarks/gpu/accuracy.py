"""Published hardware counters against perfcast's predictions, with the presets as they ship.

Rates are compared in points. Counts are compared in percent of the larger of the two.
"""

import argparse
import csv
import json
import statistics
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Sequence

from benchmarks.gpu.counter_cases import PRESETS, Row, launches, metric, preset
from benchmarks.harness import PERFCAST, ROOT, Json, app, print_table, result, run

DATA = ROOT / "benchmarks/gpu/counters"
LONG = "polybench corr/corr_kernel"  # ten billion accesses


@dataclass
class Comparison:
    row: Row
    metric: str
    predicted: float

    @property
    def is_rate(self) -> bool:
        return self.metric.endswith("%")

    @property
    def error(self) -> float:
        text = self.row["measured"]
        measured = float(text.rstrip("K")) * (1000 if text.endswith("K") else 1)
        distance = abs(self.predicted - measured)
        return distance if self.is_rate else 100 * distance / max(self.predicted, measured, 1)


def read_rows(gpu: str, long: bool) -> list[Row]:
    with open(DATA / "gpu-counters.csv", encoding="utf-8") as file:
        return [
            r for r in csv.DictReader(file) if preset(r) == gpu and (long or r["kernel"] != LONG)
        ]


def compare(
    gpu: str, rows: Sequence[Row], folder: Path, flags: Sequence[str] = ()
) -> list[Comparison]:
    """Records the rows' launches in the folder, unless they are there, and simulates them."""
    wanted = {repr(launch): launch for row in rows for launch in launches(row)}
    recording = folder / f"{gpu}-{len(wanted)}.rec"
    if not recording.exists():
        command = app(
            folder,
            (DATA / "kernels.cl").read_text(),
            [replace(x, aligned=True) for x in wanted.values()],
        )
        run(PERFCAST, "record", "--all", "-o", recording, "--", *command)
    document = result(
        "report", recording, "-m", gpu, "--timeout", "3600", "--sample", "100%", *flags
    )
    found: dict[str, Json] = dict(zip(wanted, document["launches"], strict=True))
    for launch in found.values():
        if launch["status"] != "verified" or any(
            a["rule"] == "out-of-bounds" for a in launch["advice"]
        ):
            raise SystemExit(f"{launch['kernel']} went wrong: {json.dumps(launch)[:400]}")
    comparisons = []
    for row in rows:
        name, read = metric(row)
        comparisons.append(
            Comparison(row, name, statistics.mean(read(found[repr(x)]) for x in launches(row)))
        )
    return comparisons


def by_metric(comparisons: Sequence[Comparison]) -> dict[str, list[Comparison]]:
    """The long kernel has no peers' predictions, so it is kept apart from those that have."""
    groups = defaultdict(list)
    for one in comparisons:
        groups[("corr_kernel, " if one.row["kernel"] == LONG else "") + one.metric].append(one)
    return groups


def row_cells(one: Comparison) -> list[str]:
    row = one.row
    kernel = row["kernel"].removeprefix("polybench ")
    if kernel == "vector add":
        kernel += ", double" if "double" in row["indexing"] else ", float"
    predicted = f"{one.predicted:.2f}" if one.is_rate else f"{one.predicted:.0f}"
    size = row["size"].split(";")[0].removesuffix(" 8-byte elements")
    return [
        kernel,
        size,
        row["work_group"],
        one.metric,
        row["measured"],
        predicted,
        f"{one.error:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to `perfcast report`.", allow_abbrev=False
    )
    parser.add_argument("--gpu", action="append", choices=PRESETS.values(), help="only this one")
    parser.add_argument("--long", action="store_true", help="also the kernel that takes minutes")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the recordings")
    options, flags = parser.parse_known_args()
    summary = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for gpu in options.gpu or PRESETS.values():
            groups = by_metric(compare(gpu, read_rows(gpu, options.long), folder, flags))
            print(f"## {gpu}\n")
            headings = ["kernel", "size", "work-group", "metric", "measured", "predicted", "error"]
            print_table(headings, [row_cells(one) for group in groups.values() for one in group])
            for name, group in groups.items():
                errors = [one.error for one in group]
                unit = " points" if group[0].is_rate else "%"
                summary.append(
                    [
                        gpu,
                        name,
                        len(group),
                        f"{statistics.mean(errors):.2f}{unit}",
                        f"{max(errors):.2f}{unit}",
                    ]
                )
    print("## Summary\n")
    print_table(["GPU", "metric", "rows", "mean error", "largest"], summary)


if __name__ == "__main__":
    main()
