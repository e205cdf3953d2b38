"""JSCOP files, Polyite's settings and its measurement protocol. Stock Polly checks our JSCOPs."""

import json

import pytest
from benchmarks.harness import PYTHON, ROOT, run
from tests.tune.tune_programs import command, tune

PREPARE = (
    "function(mem2reg,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,reassociate,"
    "loop(loop-rotate),instcombine<no-verify-fixpoint>,loop(indvars),polly-prepare)"
)
PRODUCT = ROOT / "tests/fixtures/tune-state-v1/product.jscop"


@pytest.mark.parametrize("kernel, function", [("gemm", "gemm"), ("jacobi_2d", "jacobi")])
def test_polly_imports_our_schedule_and_the_output_is_unchanged(tmp_path, kernel, function):
    def tool(*argv):
        return run(*argv, cwd=tmp_path)

    flags = "-O3 -DN=150 -Xclang -disable-llvm-passes -fno-discard-value-names -S -emit-llvm"
    tool("clang-19", *flags.split(), ROOT / f"examples/loops/{kernel}.c", "-o", "plain.ll")
    tool("opt-19", f"-passes={PREPARE}", "plain.ll", "-S", "-o", "ready.ll")
    polly = ["opt-19", "-polly-process-unprofitable", f"-polly-only-func={function}", "ready.ll"]
    tool(*polly, "-passes=polly-export-jscop", "-disable-output")
    (jscop,) = tmp_path.glob("*.jscop")
    tuned = tune(tmp_path, jscop, "--evaluations", 12)
    assert "Nothing was timed" in tuned.text and tuned.json["best_seconds"] is None
    before, after = (json.loads(file.read_text())["statements"] for file in (jscop, tuned.file))
    assert all(old["schedule"] != new["schedule"] for old, new in zip(before, after))
    tuned.file.rename(f"{jscop}.new")
    flags = (
        "-polly-import-jscop-postfix=new -polly-parallel -passes=polly-import-jscop,polly-codegen"
    )
    assert "Reading JScop" in tool(*polly, *flags.split(), "-S", "-o", "new.ll").stderr
    assert "GOMP_parallel" in (tmp_path / "new.ll").read_text()
    for name in ("plain", "new"):
        tool("clang-19", "-O1", f"{name}.ll", "-lgomp", "-o", name)
    assert tool("./new").stdout == tool("./plain").stdout != ""


# Its "time" falls with the length of the schedule, and every third schedule has a wrong output.
# It only appends to its log. If it read the log, no stored result could be reused.
MEASURE = """\
import json, sys
print("Started", flush=True)
jscop = json.load(sys.stdin)
length = len(jscop["statements"][0]["schedule"])
with open("calls", "a") as calls:
    print(json.dumps([sys.argv[1:], length, "schedTree" in jscop]).ljust(999), file=calls)
    right = calls.tell() % 3000 != 0
print("true", "true", "0.5 0.5", "true", str(right).lower(), sep="\\n")
if right:
    print("true", f"{1 / length} {1 / length}", sep="\\n")
"""


def test_a_measurement_command_gets_polyite_s_arguments(tmp_path):
    (tmp_path / "scripts").mkdir()  # Python lists a script's folder, and so depends on it
    (tmp_path / "scripts/measure.py").write_text(MEASURE)
    settings = tmp_path / "polyite.properties"
    settings.write_text(
        f"""\ufeff# as Polyite's scripts write it\r
        measurementCommand={PYTHON} \\\r
            scripts/measure.py\r
        measurementWorkingDir = {tmp_path}\r
        BenchmarkName: product\r
        numCompilatonDurationMeasurements=2\r
        validateOutput=TRUE\r
        numactlConf=--physcpubind=0-1 --membind=0\r
        regularPopulationSize=4\r
        maxGenerationToReach=2\r
        fractionOfSchedules2Keep=(1 / 2)\r
        populationFilePrefix={tmp_path}/population\r
        seed=NONE\r
        moveVertices=false\r
        populatoinSize=9\r
        """
    )
    tuned = tune(tmp_path, PRODUCT, "--properties", settings)
    assert "unknown keys: populatoinSize" in tuned.messages
    assert "no effect here: moveVertices" in tuned.messages
    calls = [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]
    assert len(calls) - 1 == tuned.json["evaluations"] >= 3 + 2 + 2
    words = calls[0][0]
    assert len(words) == 21 and all(has_tree for _, _, has_tree in calls)
    assert [words[3], *words[8:11]] == ["product", "2", "true", "1"]
    assert words[-2:] == ["true", "--physcpubind=0-1 --membind=0"]
    assert tuned.statuses.count("wrong") == len(calls) // 3
    right = [length for i, (_, length, _) in enumerate(calls) if (i + 1) % 3 != 0]
    assert tuned.json["best_seconds"] == 1 / max(right) and tuned.json["validated"]

    with settings.open("a") as file:
        file.write("currentGeneration=2\nmaxGenerationToReach=3\n")
    restarted = tune(tmp_path, PRODUCT, "--properties", settings)
    assert restarted.region["recalled"] >= 4 and (tmp_path / "population3.json").exists()


@pytest.mark.parametrize(
    "text, message",
    [
        ("seed = 1\nregularPopulationSize = many", ":2: regularPopulationSize is 'many'"),
        ("a title", ":1: write it as key = value"),
        ("measurementCommand = echo hello", "where the protocol has Started"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, text, message):
    (tmp_path / "p").write_text(text)
    done = run(*command(tmp_path, PRODUCT, "--properties", tmp_path / "p"), check=False)
    assert done.returncode == 1 and message in done.stderr


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('"statements"', '"statement"', "key 'statements' not found"),
        ("i0 < n", "i0 < ", "isl cannot read"),
        ("0 <= i0 < n", "0 <= i0", "unbounded"),
        ("{", "[" * 99 + "{", "nested over 32"),
    ],
)
def test_a_bad_jscop_names_its_cause(tmp_path, old, new, message):
    (tmp_path / "bad.jscop").write_text(PRODUCT.read_text().replace(old, new, 1))
    done = run(*command(tmp_path, tmp_path / "bad.jscop"), check=False)
    assert done.returncode == 1 and "bad.jscop" in done.stderr and message in done.stderr
