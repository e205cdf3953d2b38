"""`blocks --suite`: combinations, failures, resuming and merging."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from benchmarks.harness import PERFCAST, ROOT, run

SPIN = """
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void spin(long n) { for (volatile long i = 0; i < n; i++) {} }
int main(int argc, char **argv) {
  long scale = 1;
  if (scanf("%ld", &scale) < 0 && argc > 2) return 9;
  spin(scale * atol(argv[1]));
  return 0;
}
"""


def suite(folder, text, *flags, check=True):
    (folder / "suite.toml").write_text(text)
    done = run(
        PERFCAST, "blocks", "--suite", "suite.toml", "--json", "-", *flags, cwd=folder, check=False
    )
    assert not check or done.returncode == 0, done.stderr
    return done, json.loads(done.stdout or "{}")


def start(folder):
    return subprocess.Popen([PERFCAST, "blocks", "--suite", "suite.toml"], cwd=folder)


def statuses(document):
    return {each["name"]: each["status"] for each in document["runs"]}


def test_every_combination_runs_and_equal_blocks_merge(tmp_path):
    folder = tmp_path / "it's a [suite] $HOME"
    folder.mkdir()
    for name in ("one", "two", "left out"):
        (folder / f"{name}.c").write_text(SPIN)
    (folder / "broken.c").write_text("not C")
    text = """
build = "gcc {flags} {path} -o app"
run = "./app {size}"
[knobs]
flags = { plain = "-O2 -g" }
size = [60000000, 120000000]
[[members]]
glob = "*.c"
exclude = ["left*"]
"""
    done, found = suite(folder, text, "--jobs", 2, "--launcher", "env 'A=b c'", check=False)
    assert done.returncode == 1 and "broken" in done.stderr
    assert statuses(found) == {
        f"{name} flags=plain size={size}": "build failed" if name == "broken" else "ok"
        for name in ("broken", "one", "two")
        for size in (60000000, 120000000)
    }
    assert sum(block["weight"] for block in found["blocks"]) == pytest.approx(1)
    top = found["blocks"][0]
    assert top["function"] == "spin" and top["weight"] > 0.7 and len(top["occurrences"]) == 4

    (folder / "broken.c").write_text(SPIN)
    (folder / "two.c").write_text(SPIN + "\n")
    _, found = suite(folder, text, "--launcher", "env 'A=b c'")
    assert {each["name"].split()[0] for each in found["runs"] if each["resumed"]} == {"one"}
    assert set(statuses(found).values()) == {"ok"}


def test_a_spec_style_member(tmp_path):
    (tmp_path / "505.spin").mkdir()
    (tmp_path / "505.spin/main.c").write_text(SPIN)
    (tmp_path / "505.spin/ref.in").write_text("3")
    text = """
copy = true
build = ["gcc -O2 -c *.c", "gcc *.o -o {name}"]
[environment]
WANTED = "{name}"
[[members]]
path = "505.spin"
run = ["./{name} 10000000 x < ref.in", "sh -c 'test $WANTED = 505.spin'"]
[[members]]
name = "no input"
path = "505.spin"
run = "./{name} 1 x"
[[members]]
name = "endless"
path = "505.spin"
build = []
run = "sleep 100"
timeout = 0.3
"""
    _, found = suite(tmp_path, text, check=False)
    assert statuses(found) == {"505.spin": "ok", "no input": "run failed", "endless": "timed out"}
    assert sorted(os.listdir(tmp_path / "505.spin")) == ["main.c", "ref.in"]


def test_an_interrupted_suite_resumes(tmp_path):
    text = """
run = "sh -c 'echo $$ >> \\"$0\\"; [ $1 = a ] || [ -e \\"$0.go\\" ] || sleep 100' {root}/log {name}"
members = [{ name = "a" }, { name = "b" }]
"""
    (tmp_path / "suite.toml").write_text(text)
    log = tmp_path / "log"
    with start(tmp_path) as process:
        while process.poll() is None and (not log.exists() or len(log.read_text().split()) < 2):
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == -signal.SIGTERM
    (tmp_path / "log.go").touch()
    _, found = suite(tmp_path, text)
    assert [each["resumed"] for each in found["runs"]] == [True, False]
    assert len(log.read_text().split()) == 3


def test_an_outcome_of_the_first_format_opens(tmp_path):
    text = 'members = [{ name = "a" }]\nrun = "true"'
    suite(tmp_path, text)
    (file,) = tmp_path.glob("perfcast.suite/*/outcome.json")
    shutil.copy(ROOT / "tests/fixtures/suite-outcome-v1.json", file)
    (file.parent / "dependencies.json").unlink()
    stored = json.loads(file.read_text())
    done, found = suite(tmp_path, text, "--stored")
    assert found["samples"] == stored["profile"]["samples"] > 0 and "out of date" in done.stderr
    assert found["blocks"][0]["hex"] == stored["profile"]["blocks"][0]["hex"]


def test_a_result_is_reused_only_while_all_that_it_used_is_the_same(tmp_path):
    files = {
        "solver/Makefile": "app:\n\t$(CC) -I$(ROOT)/first -I$(ROOT)/second main.c -o app\n",
        "solver/main.c": '#include "data.h"\nint main() { fopen(DATA, "r"); }',
        "second/data.h": f'#include <stdio.h>\n#define DATA "{tmp_path}/data"\n',
        "compiler": '#!/bin/sh\nexec gcc "$@"\n',
        "data": "1",
        "unrelated": "1",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    (tmp_path / "compiler").chmod(0o755)
    (tmp_path / "first").mkdir()
    text = """members = ["solver"]
copy = true
build = "make CC={root}/compiler ROOT={root}"
run = "./app"
"""

    def resumes(*flags):
        return suite(tmp_path, text, "--method", "timer", *flags)[1]["runs"][0]["resumed"]

    assert not resumes() and resumes()
    (tmp_path / "unrelated").write_text("2")
    (tmp_path / "data").write_text("1")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSH_TTY", "/dev/pts/77")
        assert resumes()
        patch.setenv("OMP_NUM_THREADS", "77")
        assert not resumes()
    assert not resumes("--launcher", "env") and not resumes()
    # The last is new, and hides another header.
    for name in ("solver/main.c", "second/data.h", "compiler", "data", "first/data.h"):
        (tmp_path / name).write_text(files.get(name, files["second/data.h"]) + "\n")
        assert not resumes(), name
    assert resumes()


def test_a_failure_leaves_the_last_result_but_does_not_report_it(tmp_path):
    text = 'members = [{ name = "a" }]\nrun = "cat {root}/data"'
    (tmp_path / "data").touch()
    suite(tmp_path, text)
    (tmp_path / "data").unlink()
    done, found = suite(tmp_path, text, check=False)
    assert statuses(found) == {"a": "run failed"} and "data has changed" in done.stderr
    assert statuses(suite(tmp_path, text, "--stored")[1]) == {"a": "ok"}


def test_a_file_that_changes_during_the_run_is_not_taken_for_the_one_that_was_read(tmp_path):
    line = "sh -c 'cat ../../../data; touch began; until test -e {root}/go; do sleep 0.02; done'"
    text = f'members = [{{ name = "a" }}]\nrun = "{line}"'
    (tmp_path / "suite.toml").write_text(text)
    (tmp_path / "data").write_text("1")
    with start(tmp_path) as process:
        while process.poll() is None and not list(tmp_path.glob("*/*/work/began")):
            time.sleep(0.02)
        (tmp_path / "data").write_text("2")
        (tmp_path / "go").touch()
    assert "data changed while it ran" in suite(tmp_path, text)[0].stderr


def test_too_many_combinations_are_refused_before_any_is_made(tmp_path):
    # A combination that was made would fail on its command.
    knobs = "".join(f"knobs.k{i} = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]\n" for i in range(5))
    text = 'members = [{ name = "a" }, { name = "b" }]\nrun = "{unknown}"\n' + knobs
    assert "more than 100000 combinations" in suite(tmp_path, text, check=False)[0].stderr


@pytest.mark.parametrize(
    "text, words",
    [
        ('members = ["*.f"]\nrun = "x"', "suite.toml:1: no file in"),
        (
            'members = ["*.toml"]\nrun = "x {sise}"',
            "suite.toml:2: '{sise}' is not a known placeholder",
        ),
        ('members = ["*.toml"]\nrun = "x && y"', "no shell"),
        ('members = ["*.toml"]\nbiuld = "x"', "suite.toml:2: unknown key biuld"),
        ('members = ["*.toml"]', "no run command"),
        ("run = 'x'", "no members"),
    ],
)
def test_mistakes_are_named(tmp_path, text, words):
    done, _ = suite(tmp_path, text, check=False)
    assert done.returncode == 1 and words in done.stderr
    assert not (tmp_path / "perfcast.suite").exists()


def test_the_suite_that_we_ship(tmp_path):
    for name in ("suite.toml", "suite.h", "triad.c"):
        shutil.copy(ROOT / "examples/host" / name, tmp_path)
    _, found = suite(tmp_path, (tmp_path / "suite.toml").read_text())
    assert list(statuses(found).values()) == ["ok"] * 4
    assert found["blocks"][0]["function"].startswith("kernel")
