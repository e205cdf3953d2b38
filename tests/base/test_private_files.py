"""`tune` and `mpi predict` leave the user's files as they were, and programs see their own."""

import json
import os

import pytest
from benchmarks.harness import PERFCAST, ROOT, run
from tests.tune.tune_programs import PRODUCT, command, write

# Gives 5 + 3 + 7 if it sees the user's file, its own, and the one beside its folder.
CHANGES = r"""
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
static int size_of(const char* name) {
  struct stat status;
  return stat(name, &status) == 0 ? status.st_size : -100;
}
static int change_files(void) {
  int seen = size_of("truncated");
  FILE* log = fopen("log", "a");
  fputs("again", log), fclose(log);
  write(syscall(SYS_openat, AT_FDCWD, "raw", O_WRONLY | O_TRUNC), "x", 1);
  *(char*)mmap(0, 5, PROT_WRITE, MAP_SHARED, open("mapped", O_RDWR), 0) = 'x';
  truncate("truncated", 0), chmod("log", 0400), remove("folder/removed");
  rename("moved", "folder/to"), mkdir("made", 0777), symlink("log", "link");
  write(creat("made/new", 0666), "new", 3);
  seen += size_of("made/new") + size_of("../beside");
  write(open(ELSEWHERE, O_WRONLY | O_TRUNC), "x", 1);
  return seen;
}
"""
RANKS = r"""
#include <mpi.h>
int main(int argc, char** argv) {
  char bytes[99];
  int rank, n = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) n = change_files();
  MPI_Bcast(&n, 1, MPI_INT, 1, MPI_COMM_WORLD);
  n += size_of("made/new");
  MPI_Sendrecv_replace(bytes, n, MPI_BYTE, rank, 0, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
"""


@pytest.fixture(scope="module")
def no_namespaces(tmp_path_factory):
    program = tmp_path_factory.mktemp("docker") / "no_namespaces"
    run("gcc", ROOT / "tests/base/no_namespaces.c", "-lseccomp", "-o", program)
    return program


@pytest.fixture(params=["as it is", "without privileges", "without namespaces"])
def system(request, no_namespaces):
    if request.param == "without privileges" and os.geteuid() == 0:
        return ["setpriv", "--bounding-set=-sys_admin"]
    return [no_namespaces] if request.param == "without namespaces" else []


@pytest.fixture
def files(tmp_path):
    work = tmp_path / "user's files, all: here/work"
    (work / "folder").mkdir(parents=True)
    for name in ("log", "raw", "mapped", "truncated", "moved", "folder/removed"):
        (work / name).write_text("12345")
    (work.parent / "beside").write_text("1234567")
    return work


def state_of(work):
    entries = [(x, x.lstat()) for x in work.parent.rglob("*")]
    return {x: (s.st_mode, s.st_mtime_ns, x.is_file() and x.read_bytes()) for x, s in entries}


def elsewhere(work):
    return f'#define ELSEWHERE "{work.parent}/beside"\n'


def predictor(folder, text):
    (folder / "app.c").write_text(text)
    flags = ["-O1", "-w", "-D_FILE_OFFSET_BITS=64", "app.c", "-o", "app"]
    run(PERFCAST, "cc", "--for", "mpi-predict", "clang-19", *flags, cwd=folder)
    return folder / "app"


def test_ranks_share_their_changes_and_nobody_else_sees_them(system, files, tmp_path):
    app = predictor(tmp_path, elsewhere(files) + CHANGES + RANKS)
    before = state_of(files)
    done = run(*system, PERFCAST, "mpi", "predict", "-n", 3, "--json", "-", "--", app, cwd=files)
    assert [x["bytes_sent"] for x in json.loads(done.stdout)["per_rank"]] == [5 + 3 + 7 + 3] * 3
    run(*system, app, env={"MPI_SIZE": "2", "TMPDIR": str(tmp_path)}, cwd=files)
    assert state_of(files) == before


def test_each_run_of_a_tuned_program_starts_from_the_user_s_files(system, files, tmp_path):
    start = "__attribute__((constructor)) static void f() { if (change_files() != 15) abort(); }"
    source = write(tmp_path, PRODUCT, before=elsewhere(files) + CHANGES + start)
    before = state_of(files)
    for recalled in (0, 1):
        run(*system, *command(tmp_path, source, "--evaluations", 1, "--always"), cwd=files)
        region = json.loads((tmp_path / "tuned.json").read_text())["regions"][0]
        assert region["changed"] and region["recalled"] == recalled
    assert state_of(files) == before


def test_a_command_of_the_program_s_runs_in_the_same_view_without_a_network(files, tmp_path):
    if run("unshare", "-rm", "true", check=False).returncode != 0:
        pytest.skip("this system forbids user namespaces")
    line = "mkdir made; rm log; grep -c : /proc/net/dev | tr -c 1 x > made/new"
    text = f"""#include <stdlib.h>\n{elsewhere(files)}{CHANGES}
        #define change_files() (system("{line}"), fgetc(fopen("made/new", "r")) - '0')\n{RANKS}"""
    app = predictor(tmp_path, text)
    before = state_of(files)
    done = run(PERFCAST, "mpi", "predict", "-n", 2, "--json", "-", "--", app, cwd=files)
    # Loopback is its one interface, and the file holds "1x".
    assert [x["bytes_sent"] for x in json.loads(done.stdout)["per_rank"]] == [1 + 2] * 2
    assert state_of(files) == before


def test_a_system_that_cannot_protect_the_files_is_refused(no_namespaces, files, tmp_path):
    app = predictor(tmp_path, elsewhere(files) + CHANGES + RANKS)
    before = state_of(files)
    predict = [PERFCAST, "mpi", "predict", "-n", 2, "--", app]
    for argv in predict, command(tmp_path, write(tmp_path, PRODUCT)):
        done = run(no_namespaces, "--nor-landlock", *argv, cwd=files, check=False)
        assert done.returncode == 1 and "PERFCAST_REAL_FILES=1" in done.stderr
    assert state_of(files) == before
    run(no_namespaces, "--nor-landlock", *predict, cwd=files, env={"PERFCAST_REAL_FILES": "1"})
    assert (files / "made/new").read_text() == "new"
