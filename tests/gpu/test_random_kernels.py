"""Seeded random kernels, free of races, with barriers in nested control flow.

They are recorded while running on Oclgrind, so "verified" means that replay computes what Oclgrind
does. (PoCL itself gets many of them wrong.)
"""

import os
import random

import pytest
from benchmarks.harness import PERFCAST, Buffer, Launch, app, faults, result, run

KERNELS = int(os.environ.get("PERFCAST_RANDOM_KERNELS", 12))


class Generator:
    """u is the same in all of a group's work-items; x, y and the array p are each one's own."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loops = 0

    def pick(self, *options):
        return self.random.choice(options)

    def value(self):
        a, b = (self.pick("x", "y", "u", "lane", "p[x % 4]", "in[y % 256]") for _ in "ab")
        n = self.random.randint(1, 31)
        return self.pick(
            f"{a} * {2 * n + 1} + {b}",
            f"{a} ^ ({b} >> {n})",
            f"({a} << {n}) | ({a} >> {32 - n})",
            f"(uint)((int){a} / {-n - 1}) - {b} % {n}",
            f"{a} > {b} ? {a} - {b} : (uchar){b}",
            f"(uint)(((ulong){a} * {b}) >> {n}) + (short){a}",
        )

    def block(self, depth, uniform):
        return "".join(self.statement(depth, uniform) for _ in range(self.random.randint(2, 3)))

    def statement(self, depth, uniform):
        kind = self.random.random()
        if depth > 0 and kind < 0.55:
            uniform = uniform and self.random.random() < 0.75
            decider = "u" if uniform else self.pick("x", "y", "lane")
            test = f"{decider} % {self.random.randint(2, 4)} == 1"
            first, second = self.block(depth - 1, uniform), self.block(depth - 1, uniform)
            if kind < 0.25:
                return f"if ({test}) {{\n{first}}} else {{\n{second}}}\n"
            self.loops += 1
            i = f"i{self.loops}"
            jump = self.pick("", f"if ({test}) break;\n", f"if ({test}) continue;\n")
            head = f"for (uint {i} = {decider} % 3 + 1; {i} > 0; --{i})"
            return f"{head} {{\n{first}{jump}{second}}}\n"
        if uniform and kind < 0.85:
            other = f"(lane * {self.pick(1, 3, 7)} + u) % size"
            return (
                f"shared[lane] = {self.value()};\nbarrier(CLK_LOCAL_MEM_FENCE);\n"
                f"{self.pick('x', 'y')} += shared[{other}];\nu = u * 5 + shared[0] % 7;\n"
                "barrier(CLK_LOCAL_MEM_FENCE);\n"
            )
        target = self.pick("x", "y", "p[y % 4]", "out[get_global_id(0)]")
        return f"{target} += {self.value()};\n"

    def kernel(self, name):
        return (
            f"kernel void {name}(global const uint* in, global uint* out) {{\n"
            "local uint shared[64];\nconst uint lane = get_local_id(0), size = get_local_size(0);\n"
            "uint u = in[get_group_id(0)], x = in[lane + 9], y = lane, p[4] = {1, 2, 3, 4};\n"
            f"{self.block(3, True)}out[get_global_id(0)] += x ^ y ^ u ^ p[lane % 4];\n}}\n"
        )


@pytest.mark.parametrize("first_seed, options", [(0, ""), (1000, "-cl-opt-disable")])
def test_replay_computes_what_oclgrind_does(tmp_path, first_seed, options):
    seeds = range(first_seed, first_seed + KERNELS)
    source = '#pragma clang diagnostic ignored "-Weverything"\n'
    source += "".join(Generator(seed).kernel(f"k{seed}") for seed in seeds)
    assert source.count("barrier") > 4 * KERNELS
    buffers = [Buffer(256, "uint32", 1 << 32), Buffer(256, "uint32")]
    sizes = {seed: (8, 40, 64)[seed % 3] for seed in seeds}
    launches = [Launch(f"k{seed}", [3 * size], [size], buffers) for seed, size in sizes.items()]
    vendors = tmp_path / "vendors"
    vendors.mkdir()
    (vendors / "oclgrind.icd").write_text("/usr/lib/oclgrind/liboclgrind-rt-icd.so\n")
    judge = {
        "OCL_ICD_VENDORS": str(vendors),
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_BUILD_OPTIONS": "-cl-opt-disable",  # it lacks some of what LLVM's -O2 emits
    }
    recording = tmp_path / "recording"
    command = app(tmp_path, source, launches, options)
    assert run(PERFCAST, "record", "-o", recording, "--", *command, env=judge).stderr == ""

    traced, counted = result("replay", recording), result("replay", recording, "--count")
    assert len(traced["launches"]) == KERNELS
    assert result("replay", recording, "--engine", "jit")["launches"] == traced["launches"]
    jit_counted = result("replay", recording, "--count", "--engine", "jit")
    assert jit_counted["launches"] == counted["launches"]
    for one, other in zip(traced["launches"], counted["launches"]):
        assert "Oclgrind" in one["device"]
        assert (one["status"], one["reason"], faults(one)) == ("verified", "", [])
        assert other["status"] == "verified"
        for space in "global", "local":
            assert other[space].items() <= one[space].items()
