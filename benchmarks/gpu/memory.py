"""Peak memory of `perfcast report -m v100` as the work-groups or the trip count grow tenfold.

The buffers stay the same, and even the smallest launch fills every SM.
"""

import tempfile
from pathlib import Path

from benchmarks.harness import (
    PERFCAST,
    Buffer,
    Launch,
    app,
    peak_bytes,
    print_table,
    record,
)

SOURCE = """
kernel void regular(global const uint* in, global uint* out, int count, int trips) {
  uint sum = 0;
  for (int i = 0; i < trips; ++i) sum += in[(get_global_id(0) + i * 4096) & (count - 1)];
  out[get_global_id(0)] = sum;
}
kernel void gather(global const uint* in, global uint* out, int count, int trips) {
  uint at = get_global_id(0);
  for (int i = 0; i < trips; ++i) at = (in[at] + get_global_id(0) + i) & (count - 1);
  out[get_global_id(0)] = at;
}
"""
COUNT = 1 << 22
GROUPS, TRIPS = 1280, 200


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kernel in ("regular", "gather"):
            for groups, trips in ((GROUPS, TRIPS), (10 * GROUPS, TRIPS), (GROUPS, 10 * TRIPS)):
                buffers = [Buffer(COUNT, "uint32", COUNT), Buffer(COUNT, "uint32")]
                launch = Launch(kernel, [256 * groups], [256], [*buffers, COUNT, trips])
                recording = record(folder, app(folder, SOURCE, [launch]))
                figures = folder / "result.json"
                peak = peak_bytes(
                    PERFCAST,
                    "report",
                    recording,
                    "-m",
                    "v100",
                    "--sample",
                    "100%",
                    "--json",
                    figures,
                )
                if '"status": "verified"' not in figures.read_text():
                    raise SystemExit(f"{kernel} was not verified")
                accesses = 256 * groups * (trips + 1)
                rows.append([kernel, f"{groups:,}", f"{trips:,}", f"{accesses:,}", peak >> 20])
    print_table(["kernel", "work-groups", "trips", "accesses", "peak MiB"], rows)
    print(f"The app's buffers are {2 * 4 * COUNT >> 20} MiB of each figure.")


if __name__ == "__main__":
    main()
