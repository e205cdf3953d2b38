"""Builtins that generated code declares itself must be the ones that the app's driver called."""

import re

import pytest
from benchmarks.harness import ROOT, Buffer, Launch, app, record, result

FAMILIES = re.findall(
    r'Family\{"PC_(\w+)", (\d),\s*((?:"[^"]*"\s*)+)\}',
    (ROOT / "kernelpass/prototypes.cpp").read_text(),
)
TYPES = {
    "REALS": [("float", "float32"), ("double", "float64"), ("float4", "float32")],
    "INTEGERS": [("char", "int8"), ("ushort", "uint16"), ("int", "int32"), ("ulong", "uint64")],
    "WORDS": [("int", "int32"), ("uint", "uint32")],
}


@pytest.mark.parametrize("family", TYPES)
def test_every_declared_builtin_gives_the_apps_result(family, tmp_path):
    calls = [
        f"{name}({', '.join(['a[i]', 'b[i]', 'c[i]'][: int(count)])})"
        for kind, count, names in FAMILIES
        if kind == family
        for name in re.findall(r"\w+", names)
    ]
    assert len(calls) >= 2
    body = "".join(f"out[{n} * 16 + i] = {call};" for n, call in enumerate(calls))
    source, launches = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n", []
    for name, dtype in TYPES[family]:
        inputs = ", ".join(f"global {name}* {x}" for x in ["a", "b", "c", "out"])
        source += f"kernel void with_{name}({inputs}) {{ int i = get_global_id(0); {body} }}\n"
        low = [0.25, 0.5, 0.75] if family == "REALS" else [3, 100, 0 if name[0] == "u" else -9]
        buffers = [Buffer(64, dtype, fill) for fill in (low, [2, 1], [90])]
        launches.append(Launch(f"with_{name}", [16], [16], [*buffers, Buffer(4096, dtype)]))
    found = result("replay", record(tmp_path, app(tmp_path, source, launches)))["launches"]
    assert [(x["status"], x["reason"]) for x in found] == [("verified", "")] * len(launches)
