"""The time and memory of `perfcast predict -m a100` on CLBlast's Xgemm, at sizes that GPUs run.

The kernel's source, with the parameters that CLBlast chooses for an A100, comes from a recording
of a small product.
"""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.harness import (
    PERFCAST,
    PYTHON,
    ROOT,
    Word,
    peak_bytes,
    print_table,
    record,
    result,
    run,
)

SMALL = 256


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        client: list[Word] = [PYTHON, ROOT / "benchmarks/gpu/library_apps.py", "sgemm", SMALL]
        recording = record(folder, client, "--as", "a100", "-k", "^Xgemm$", "-c", "1")
        source = folder / "xgemm.cl"
        run(PERFCAST, "replay", recording, "--dump-source", source)
        small = result("report", recording)["launches"][0]
        for n in 4096, 8192:
            values = (
                f"kSizeM={n} kSizeN={n} kSizeK={n} arg_alpha=1 arg_beta=0 b_offset=0 c_offset=0"
            )
            buffers = [f"{buffer}=float:{n * n}" for buffer in ("agm", "bgm", "cgm")]
            flags: list[Word] = [f"--arg={word}" for word in values.split() + buffers]
            flags += ["--global", ",".join(str(x * n // SMALL) for x in small["global_size"])]
            flags += ["--local", ",".join(map(str, small["local_size"]))]
            flags += ["-k", "Xgemm", "-m", "a100"]
            times = []
            for _ in range(3):
                start = time.perf_counter()
                launch = result("predict", source, *flags)["launches"][0]
                times.append(time.perf_counter() - start)
            if abs(launch["arithmetic"]["single"] / n**3 - 1) > 0.01:
                raise SystemExit(f"it counts {launch['arithmetic']} for a product of {n}³")
            peak = peak_bytes(PERFCAST, "predict", source, *flags)
            rows.append([f"{n}³", f"{statistics.median(times):.2f}", peak >> 20])
    print_table(["size", "seconds", "peak MiB"], rows)


if __name__ == "__main__":
    main()
