"""Outputs appear whole or not at all, replace no input, and never mix with another run's."""

import json
import os
import random
import resource
import shlex
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest
from benchmarks.harness import EXAMPLE, PERFCAST, ROOT, result, run
from tests.tune.tune_programs import PRODUCT, write

KILLS = int(os.environ.get("PERFCAST_KILLS", 2))  # of each kind, for each command
OLD = b"a week of results\n"

# Each writes `out`, or `out.svg`.
WRITERS = [
    "run -o {inputs}/run.rec --json out -- {example} transpose 32",
    "replay {inputs}/app.rec --trace out",
    "report {inputs}/app.trace --html out",
    "report {inputs}/app.trace --plot out.svg",
    "report {inputs}/app.trace --csv out",
    "report {inputs}/app.rec --timeline out",
    "diff {inputs}/a.json {inputs}/a.json --json out",
    "rewrite {root}/examples/mvm.c -o out",
    "roofline --function mvm -m skylake --json out -- {inputs}/mvm",
    "blocks --method timer --json out -- true",
    "blocks --suite {inputs}/suite.toml -o {inputs}/suite --method timer --json out",
    "tune {inputs}/nest.c -o out --state {inputs}/state --evaluations 1 --repeats 1 -- -O0",
    "mpi predict -n 4 --json out -- {inputs}/halo 16",
    "mpi fit {root}/benchmarks/mpi/sweep3d-taub.csv --json out",
    "machines --json out",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for words in [
        f"record -o app.rec -- {EXAMPLE} transpose 64",
        "replay app.rec --trace app.trace",
        "report app.trace --json a.json",
        f"cc --for roofline --function mvm clang-19 -O1 {ROOT}/examples/mvm.c -o mvm",
        f"cc --for mpi-predict clang-19 -O1 {ROOT}/examples/mpi/halo.c -o halo",
    ]:
        run(PERFCAST, *words.split(), cwd=folder)
    (folder / "suite.toml").write_text('members = [{ name = "a" }]\nrun = "true"')
    write(folder, PRODUCT)
    return folder


def command(words, inputs):
    return [str(PERFCAST), *words.format(inputs=inputs, root=ROOT, example=EXAMPLE).split()]


def is_whole(content, example):
    """Times differ from run to run, so a file is known by how it is closed."""
    if example.startswith(b"{"):
        return json.loads(content).keys() == json.loads(example).keys()
    return content == example or (b"perfcast" not in example[:8] and content[-30:] == example[-30:])


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    assert condition()


@pytest.mark.parametrize("words", WRITERS)
def test_a_kill_leaves_the_old_file_or_the_new(words, inputs, tmp_path):
    out = tmp_path / ("out.svg" if "svg" in words else "out")
    began = time.monotonic()
    run(*command(words, inputs), cwd=tmp_path)
    seconds, new = time.monotonic() - began, out.read_bytes()
    chance = random.Random(words)
    for attempt in range(2 * KILLS):
        out.write_bytes(OLD)
        # A moment of the clock seldom falls within a write, but SIGXFSZ comes at a chosen byte.
        size = chance.randrange(len(new)) if attempt % 2 else resource.RLIM_INFINITY
        with subprocess.Popen(
            ["prlimit", f"--fsize={size}", "--core=0", *command(words, inputs)],
            cwd=tmp_path,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process:
            if attempt % 2 == 0:
                time.sleep(chance.uniform(0, seconds))
                process.kill()
        assert out.read_bytes() == OLD or is_whole(out.read_bytes(), new)
        wait_for(lambda: os.listdir(tmp_path) == [out.name])


class SmallDisk:
    """A tmpfs in a namespace of its own. `outside` is how this process reaches it."""

    def __init__(self, folder, holder):
        self.outside = Path(f"/proc/{holder}/root{folder}")
        self.enter = ["nsenter", "-t", holder, "-U", "-m", "--preserve-credentials"]
        self.enter += ["env", "-C", folder]

    def fill(self, spare=0):
        with pytest.raises(OSError), open(self.outside / "filler", "wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        os.truncate(self.outside / "filler", (self.outside / "filler").stat().st_size - spare)

    def run(self, *argv):
        return run(*self.enter, *argv, check=False)


@pytest.fixture
def disk(tmp_path):
    script = 'mount -t tmpfs -o size=1m disk "$0" && echo mounted && exec cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, tmp_path], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system forbids user namespaces")
        yield SmallDisk(tmp_path, holder.pid)


@pytest.mark.parametrize("words", WRITERS)
def test_a_full_disk_leaves_the_old_file_and_is_named(words, inputs, disk):
    out = disk.outside / ("out.svg" if "svg" in words else "out")
    out.write_bytes(OLD)
    disk.fill()
    done = disk.run(*command(words, inputs))
    assert done.returncode == 1 and "No space left on device" in done.stderr
    assert out.read_bytes() == OLD and sorted(os.listdir(disk.outside)) == ["filler", out.name]


def files_in(folder):
    return {x.relative_to(folder): x.read_bytes() for x in folder.rglob("*") if x.is_file()}


def test_a_full_disk_costs_no_folder_of_results(inputs, disk):
    for name in ("app.rec", "app.rec.old"):
        shutil.copytree(inputs / "app.rec", disk.outside / name)
    predict = command("mpi predict -n 4 --simgrid grid -- {inputs}/halo 16", inputs)
    assert disk.run(*predict).returncode == 0
    disk.fill()
    before = files_in(disk.outside)
    for argv in predict, command("record -o app.rec -- {example} transpose 32", inputs):
        done = disk.run(*argv)
        assert done.returncode == 1 and "No space left on device" in done.stderr
        assert files_in(disk.outside) == before


@pytest.mark.parametrize("spare", [8 << 10, 200 << 10])
def test_a_disk_that_fills_while_the_app_runs_is_an_error(disk, spare):
    disk.fill(spare)
    done = disk.run(PERFCAST, "record", "--", EXAMPLE, "matmul", 256)
    assert "the output is right" in done.stdout
    assert done.returncode == 1 and "No space left on device" in done.stderr


def test_a_recording_that_was_not_seen_to_its_end_says_so(tmp_path):
    script = f"{shlex.quote(str(EXAMPLE))} transpose 32; kill -KILL $PPID"
    run(PERFCAST, "record", "--", "sh", "-c", script, cwd=tmp_path, check=False)
    (problem,) = result("report", tmp_path / "perfcast.rec")["problems"]
    assert "is unfinished" in problem


def test_a_folder_of_results_keeps_the_user_s_files(inputs, tmp_path):
    (tmp_path / "grid/4").mkdir(parents=True)
    (tmp_path / "grid/4/notes").write_bytes(OLD)
    (tmp_path / "grid/4/hosts").write_bytes(OLD)
    run(*command("mpi predict -n 4 --simgrid grid -- {inputs}/halo 16", inputs), cwd=tmp_path)
    assert (tmp_path / "grid/4/notes").read_bytes() == OLD and os.listdir(tmp_path / "grid") == [
        "4"
    ]
    assert len((tmp_path / "grid/4/hosts").read_text().split()) == 4


def test_links_permissions_and_pipes_stay_what_they_are(tmp_path):
    (tmp_path / "real").write_bytes(OLD)
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "link").symlink_to("real")
    run(PERFCAST, "machines", "--json", "link", cwd=tmp_path)
    text = (tmp_path / "real").read_text()
    assert (tmp_path / "link").is_symlink() and json.loads(text)["schema"] == 1
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600
    assert run(PERFCAST, "machines", "--json", "/dev/stdout").stdout == text
    assert run(PERFCAST, "machines", "--json", "/dev/stderr").stderr == text
    script = '"$0" machines --json >(cat >&2) >/dev/null; wait $!'
    assert run("bash", "-c", script, PERFCAST).stderr == text


@pytest.mark.parametrize(
    "words",
    [
        "report app.rec --json app.rec/processes/0.jsonl",
        "report app.rec --csv app.rec/processes/7.jsonl",
        "report app.rec --json app.rec/host",
        "report app.rec --json into/0.jsonl",
        "replay app.rec --trace app.rec/format",
        "run --as gpu.toml --json gpu.toml -- true",
        "run --json data -- cat data",
        "run --json new -- dd if=data of=new",
        "run -o app.rec --json app.rec/format -- true",
        "blocks --bhive data -- cat data",
        "blocks --suite suite.toml --json data",
        "tune nest.c -o nest.h --evaluations 1 --repeats 1",
        "tune nest.c -o data --args data",
        "tune nest.c -o out.c --state app.rec --json app.rec/processes/0.jsonl",
        "mpi predict -n 4 --json data -- {inputs}/halo data",
    ],
)
def test_no_output_replaces_an_input(words, inputs, tmp_path):
    shutil.copytree(inputs / "app.rec", tmp_path / "app.rec")
    (tmp_path / "into").symlink_to("app.rec/processes")
    write(tmp_path, PRODUCT, before='#include "nest.h"')
    for name, text in {
        "data": "precious",
        "nest.h": "// precious",
        "gpu.toml": 'extends = "v100"',
        "suite.toml": 'members = [{ name = "a" }]\nrun = "cat {root}/data"',
    }.items():
        (tmp_path / name).write_text(text)
    before = files_in(tmp_path)
    done = run(*command(words, inputs), cwd=tmp_path, check=False)
    assert done.returncode == 2 and "an input" in done.stderr
    assert before.items() <= files_in(tmp_path).items()


@pytest.mark.parametrize("target", ["-", "/dev/stdout"])
@pytest.mark.parametrize("verb", ["run", "blocks"])
def test_json_on_stdout_parses_whatever_the_app_prints(verb, target, tmp_path):
    done = run(PERFCAST, verb, "--json", target, "--", "echo", "{ chatter", cwd=tmp_path)
    assert json.loads(done.stdout)["schema"] == 1 and "{ chatter" in done.stderr


def test_two_runs_in_one_folder_never_mix(tmp_path):
    script = f"{shlex.quote(str(EXAMPLE))} transpose 32; read -r go"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path}
    argv = [PERFCAST, "run", "--json", "a.json", "--", "sh", "-c", script]
    with subprocess.Popen(argv, **pipes) as first:
        first.stdout.readline()
        second = run(PERFCAST, "record", "touch", "ran", cwd=tmp_path, check=False)
        first.communicate(b"\n")
    assert second.returncode == 1 and "another perfcast" in second.stderr
    assert sorted(os.listdir(tmp_path)) == ["a.json", "perfcast.rec"]
    launches = json.loads((tmp_path / "a.json").read_text())["launches"]
    assert [x["kernel"] for x in launches] == ["transpose_naive", "transpose_tiled"]


def test_a_recording_that_is_being_read_is_not_moved(inputs, tmp_path):
    shutil.copytree(inputs / "app.rec", tmp_path / "perfcast.rec")
    launcher = "sh -c 'touch waits; until test -e go; do sleep 0.02; done; exec $0'"
    argv = [PERFCAST, "report", "--launcher", launcher, "--jobs", "1"]
    with subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.DEVNULL) as reader:
        wait_for((tmp_path / "waits").exists)
        writer = run(PERFCAST, "record", "true", cwd=tmp_path, check=False)
        (tmp_path / "go").touch()
    assert (reader.returncode, writer.returncode) == (0, 1) and "another perfcast" in writer.stderr


def test_a_killed_recording_costs_no_earlier_one(inputs, tmp_path):
    chance = random.Random(1)
    before = files_in(inputs / "app.rec")
    for attempt in range(4 * KILLS):
        folder = tmp_path / str(attempt)
        for name in ("app.rec", "app.rec.old"):
            shutil.copytree(inputs / "app.rec", folder / name)
        argv = command("record -o app.rec -- {example} transpose 32", inputs)
        with subprocess.Popen(argv, cwd=folder, stdout=subprocess.DEVNULL) as process:
            time.sleep(chance.uniform(0, 0.15))
            process.send_signal(signal.SIGKILL)
        wait_for(lambda: not list(folder.glob(".*")))
        assert before in [files_in(x) for x in folder.iterdir()]
        for recording in folder.iterdir():
            if run(
                PERFCAST, "report", recording, "--fail-on", "local-race", check=False
            ).returncode:
                continue
            assert len(result("replay", recording, "--count")["launches"]) == 2


def test_a_selection_that_matches_nothing_is_named(tmp_path):
    done = run(PERFCAST, "record", "-k", "gem", "--", EXAMPLE, "transpose", 32, cwd=tmp_path)
    assert "no launch matched" in done.stderr and "transpose_naive, transpose_tiled" in done.stderr


def test_the_cache_folder_is_private_and_bounded(inputs, tmp_path):
    sources = tmp_path / ".cache/perfcast/sources"
    argv = command("report {inputs}/app.trace --callgrind -", inputs)
    variables = {"HOME": str(tmp_path), "XDG_CACHE_HOME": ""}
    run(*argv, env=variables, umask=0o022)
    assert [stat.S_IMODE(x.stat().st_mode) for x in (sources, sources.parent)] == [0o700] * 2
    sources.chmod(0o755)
    for age in range(1, 6):
        (sources / f"{age}.old").touch()
        os.truncate(sources / f"{age}.old", 100 << 20)
        os.utime(sources / f"{age}.old", (time.time() - 1000 * age,) * 2)
    run(*argv, env=variables)
    assert sorted(x.name for x in sources.glob("*.old")) == ["1.old", "2.old"]  # of 256 MiB
    assert stat.S_IMODE(sources.stat().st_mode) == 0o700
