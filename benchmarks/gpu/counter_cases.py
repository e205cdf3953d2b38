"""What to launch for each row of counters/gpu-counters.csv, and which of our figures it gives."""

import re
from typing import Any, Callable

from benchmarks.harness import Buffer, Json, Launch, Local

Row = dict[str, str]
PRESETS = {
    "GTX 570": "gtx570",
    "GTX 480": "gtx480",
    "TITAN X": "titanx-pascal",
    "RTX 3070": "rtx3070",
}


def preset(row: Row) -> str:
    return next(name for start, name in PRESETS.items() if row["gpu"].startswith(start))


def numbers(text: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", text)]


def ones(count: int, dtype: str = "float32") -> Buffer:
    """No address depends on these values, and equal ones keep the recording small."""
    return Buffer(count, dtype, [1])


def polybench(name: str, n: int) -> Launch:
    square, padded, vector = ones(n * n), ones((n + 1) * (n + 1)), ones(n + 1)
    kernel, dimensions, buffers = {
        "Convolution2D_kernel": ("convolution", 2, [square, square]),
        "atax_kernel1": ("atax", 1, [square, ones(n), ones(n)]),
        "mean_kernel": ("corr_mean", 1, [padded, vector]),
        "reduce_kernel": ("corr_reduce", 2, [padded, vector, vector]),
        "corr_kernel": ("corr", 1, [padded, padded]),
        "fdtd_step1_kernel": ("fdtd_step1", 2, [ones(500), square, square]),
        "fdtd_step2_kernel": ("fdtd_step2", 2, [ones(n * (n + 1)), square]),
        "gemm_kernel": ("gemm", 2, [square, square, square]),
        "syrk_kernel": ("syrk", 2, [square, square]),
    }[name]
    return Launch(kernel, [n] * dimensions, [32, 8] if dimensions == 2 else [256], [*buffers, n])


def ampere(kernel: str, n: int) -> Launch:
    if kernel.endswith("sums"):
        strides = [n, 1] if kernel == "row_sums" else [1, n]
        return Launch("sums", [n], [256], [ones(n * n), ones(n), *strides, n])
    square = ones(n * n, "float64")
    if "naive" in kernel:
        return Launch("gather_transpose", [n, n], [32, 32], [square, square, n])
    pitch = 33 if "padded" in kernel else 32
    return Launch(
        "tile_transpose", [n, n], [32, 32], [square, square, Local(32 * pitch * 8), pitch, n]
    )


def launches(row: Row) -> list[Launch]:
    """The row's prediction is the mean over these."""
    kernel, size, local = row["kernel"], numbers(row["size"]), numbers(row["work_group"])
    n = size[0]
    if kernel.startswith("polybench"):
        return [polybench(kernel.split("/")[1], n)]
    if preset(row) == "rtx3070":
        return [ampere(kernel, n)]
    if kernel == "pointer chase":
        chain = [i + 16 if i + 16 < n else i % 16 for i in range(n)]
        return [Launch("chase", [1], [1], [Buffer(n, "int64", chain), ones(1, "int64")])]
    if "matmul" in kernel:
        m, n, p = size if len(size) == 3 else size * 3
        return [Launch("matmul", [p, m], local, [ones(m * n), ones(n * p), ones(m * p), n, p])]
    if "stencil" in kernel:
        nx, ny, nz = size[:3]
        return [
            Launch(
                "stencil",
                [nx, ny - 2, nz - 2],
                local,
                [ones(nx * ny * nz), ones(nx * ny * nz), nx, ny],
            )
        ]
    if kernel == "vector add":
        name, dtype = (
            ("add_double", "float64") if "double" in row["indexing"] else ("add_float", "float32")
        )
        return [
            Launch(
                name,
                [-(-n // 1024) * 1024],
                local,
                [ones(n, dtype), ones(n, dtype), ones(n, dtype), n],
            )
        ]
    shapes = [(n, local[0])]
    if row["size"].startswith("all sizes"):
        shapes = [(n, side) for n in range(32, 321, 32) for side in (16, 32)]
    name = "transpose_tiled" if "tiled" in kernel else "transpose"
    return [Launch(name, [n, n], [side, side], [ones(n * n), ones(n * n), n]) for n, side in shapes]


def hit_rate(launch: Json, level: str) -> float:
    counts = launch["levels"][level]
    return float(100 * counts["read_hits"] / (counts["read_hits"] + counts["read_misses"]))


def conflicts(launch: Json, kind: str) -> float:
    return float(
        launch["local"][f"{kind}_wavefronts"] - launch["local"][f"{kind}_ideal_wavefronts"]
    )


def metric(row: Row) -> tuple[str, Callable[[Json], float]]:
    """A short name, which ends in % for a rate, and how to read it from a launch's result."""
    name = row["metric"]
    kind = "load" if name.endswith("_ld.sum") else "store"
    table: list[tuple[str, str, Callable[[Json], Any]]] = [
        ("l1_cache_global|L1 hit", "L1 hit %", lambda x: hit_rate(x, "L1")),
        ("L1 miss", "pointer chase, L1 miss %", lambda x: 100 - hit_rate(x, "L1")),
        ("L1 read miss", "L1 miss %", lambda x: 100 - hit_rate(x, "L1")),
        ("l2_l1_read|L2 read hit rate", "L2 read hit %", lambda x: hit_rate(x, "L2")),
        ("L2 read hits", "L2 read hits", lambda x: x["levels"]["L2"]["read_hits"]),
        ("L2 write hits", "L2 write hits", lambda x: x["levels"]["L2"]["write_hits"]),
        ("DRAM reads", "DRAM sectors read", lambda x: x["dram"]["read_bytes"] / 32),
        ("t_requests", f"{kind} requests", lambda x: x["global"][f"{kind}_requests"]),
        ("t_sectors", f"{kind} sectors", lambda x: x["global"][f"{kind}_sectors"]),
        ("wavefronts", f"local {kind} wavefronts", lambda x: x["local"][f"{kind}_wavefronts"]),
        ("bank_conflicts", f"local {kind} conflicts", lambda x: conflicts(x, kind)),
    ]
    return next((label, read) for pattern, label, read in table if re.search(pattern, name))
