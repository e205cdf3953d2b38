"""Blocks beside two outside judges: Callgrind's counts, and the compiler's own labels."""

import json
import re
from collections import Counter

import pytest
from benchmarks.harness import PERFCAST, run

# Cases that fall into each other begin blocks that only a jump table reveals.
BRANCHY = """
#define CASE(n) case n: state = state * (n + 3) + cells[n];
volatile unsigned cells[16];
__attribute__((noinline)) unsigned falls(unsigned state, unsigned choice) {
  switch (choice) {
    CASE(0) CASE(1) CASE(2) CASE(3) break;
    CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) break;
    CASE(9) CASE(10) CASE(11) CASE(12) CASE(13) CASE(14) CASE(15)
  }
  return state;
}
__attribute__((noinline)) unsigned threaded(unsigned state) {
  static void *const steps[] = {&&one, &&two, &&three, &&four};
  goto *steps[state >> 8 & 3];
one: cells[0] = state;
two: cells[1] = state;
three: cells[2] = state;
four: return state + cells[3];
}
__attribute__((noinline, cold)) void rare(void) { cells[4]++; }
__attribute__((noinline)) unsigned split(unsigned state) {
  cells[5] = state;
  if (state % 17 == 0) rare();
  cells[6] = state;
  return state + cells[7];
}
int main(void) {
  unsigned seed = 1, state = 0;
  for (int i = 0; i < 5000; i++) {
    seed = seed * 1664525 + 1013904223;
    state += falls(state, (seed >> 16) % 17) + threaded(seed >> 4) + split(seed >> 8);
    while (state % 3 == 1) state = state / 2 + 3;
  }
  return state == 12345;
}
"""


def blocks_at(folder, counts, *flags):
    lines = (f"app {address:x} {count}" for address, count in counts.items())
    (folder / "samples.txt").write_text("\n".join(lines))
    done = run(PERFCAST, "blocks", "--input", folder / "samples.txt", "--json", "-", *flags)
    return [block for block in json.loads(done.stdout)["blocks"] if block["hex"]]


def instructions(folder):
    listing = run("llvm-objdump-19", "-d", folder / "app").stdout
    return [int(address, 16) for address in re.findall(r"^ +([0-9a-f]+):", listing, re.M)]


def callgrind_counts(folder):
    options = ["--dump-instr=yes", "--compress-pos=no", "--compress-strings=no", "--dump-line=no"]
    run("valgrind", "--tool=callgrind", *options, "--callgrind-out-file=out", "./app", cwd=folder)
    counts, ours, inclusive = Counter(), False, False
    for line in (folder / "out").read_text().splitlines():
        if line.startswith("ob="):
            ours = line.endswith("/app")
        elif line.startswith("0x") and ours and not inclusive:
            counts[int(line.split()[0], 16)] += int(line.split()[1])
        inclusive = line.startswith("calls=")
    return counts


@pytest.mark.parametrize(
    "compiler, flags",
    [("gcc", []), ("gcc", ["-s"]), ("gcc", ["-fno-pie", "-no-pie"]), ("clang-19", ["-s"])],
)
def test_a_blocks_instructions_run_equally_often(tmp_path, compiler, flags):
    (tmp_path / "main.c").write_text(BRANCHY)
    run(compiler, "-O2", *flags, "main.c", "-o", "app", cwd=tmp_path)
    counts, listed = callgrind_counts(tmp_path), instructions(tmp_path)
    checked = 0
    for block in blocks_at(tmp_path, counts):
        inside = [a for a in listed if 0 <= a - block["address"] < len(block["hex"]) // 2]
        assert len(inside) == len(block["instructions"])
        assert len({counts[address] for address in inside}) == 1, block["instructions"]
        checked += 1
    print(checked, "blocks")
    assert checked > 30


@pytest.mark.parametrize("flags", [["-O2"], ["-O1", "-mbranch-protection=standard"], ["-O0"]])
def test_aarch64_blocks_begin_at_the_compilers_labels(tmp_path, flags):
    (tmp_path / "main.c").write_text(BRANCHY)
    target = ["--target=aarch64-linux-gnu", "-fPIC", "-g", *flags]
    run("clang-19", *target, "-Xclang", "-msave-temp-labels", "-c", "main.c", cwd=tmp_path)
    run("ld.lld-19", "-shared", "--discard-none", "main.o", "-o", "app", cwd=tmp_path)
    text = run("clang-19", *target, "-S", "main.c", "-o", "-", cwd=tmp_path).stdout
    symbols = re.findall(r"^(\w+) [tT] (\S+)$", run("llvm-nm-19", tmp_path / "app").stdout, re.M)
    labels = {int(address, 16) for address, name in symbols if name.startswith(".LBB")}
    assert len(labels) > 20 and ".LJTI" in text
    blocks = blocks_at(tmp_path, dict.fromkeys(instructions(tmp_path), 1), "--cpu", "neoverse-n1")
    assert labels <= {block["address"] for block in blocks}
    after_jumps = {b["address"] + len(b["hex"]) // 2 for b in blocks if b["ends_in_control_flow"]}
    entries = {int(address, 16) for address, name in symbols if not name.startswith((".", "$"))}
    own = [block for block in blocks if block["function"] != ".plt"]
    assert {block["address"] for block in own} <= labels | after_jumps | entries
    assert all(b["cycles"] > 0 for b in own if len(b["instructions"]) > 1)
