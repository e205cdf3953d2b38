"""How far `report --sample` is from a full run, on examples with many work-groups."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.gpu.counter_cases import hit_rate
from benchmarks.harness import EXAMPLE, Json, print_table, record, result

# The example and its size, and which of its launches.
CASES: list[tuple[str, int, list[str]]] = [
    ("transpose", 2048, ["-k", "naive"]),
    ("matmul", 768, ["-k", "naive"]),
    ("stencil", 256, []),
    ("2dconv", 2048, []),
    ("bfs", 524288, ["-s", "8", "-c", "1"]),
]


def launch_of(recording: Path, *flags: str) -> Json:
    launch: Json = result("report", recording, *flags)["launches"][0]
    return launch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", default="10%")
    share = parser.parse_args().share
    rows = []
    for name, size, selection in CASES:
        with tempfile.TemporaryDirectory() as folder:
            recording = record(Path(folder), [EXAMPLE, name, size], *selection)
            for machine in "gtx480", "v100":
                full = launch_of(recording, "-m", machine)
                part = launch_of(recording, "-m", machine, "--sample", share)
                sectors = part["global"]["load_sectors"] / full["global"]["load_sectors"]
                dram = sum(part["dram"].values()) / sum(full["dram"].values())
                rows.append(
                    [
                        f"{name} {size}",
                        machine,
                        f"{part['simulated_groups'] / part['groups']:.0%}",
                        f"{sectors - 1:+.1%}",
                    ]
                    + [
                        f"{hit_rate(part, level) - hit_rate(full, level):+.1f}"
                        for level in ("L1", "L2")
                    ]
                    + [f"{dram - 1:+.0%}"]
                )
    print_table(
        [
            "example",
            "machine",
            "groups run",
            "load sectors",
            "L1 hit, points",
            "L2 hit, points",
            "DRAM bytes",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
