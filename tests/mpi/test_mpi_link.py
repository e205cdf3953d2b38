"""`cc --for mpi-predict` links what the compiler does, and each rank keeps its own variables."""

import pytest
from benchmarks.harness import PERFCAST, run
from benchmarks.mpi.apps import counts, predict

MAIN = """\
#include <mpi.h>
int next(void), step = 1;
int main(int argc, char** argv) {
  char bytes[99];
  MPI_Init(&argc, &argv);
  next();
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Send(bytes, next(), MPI_BYTE, 0, 0, MPI_COMM_SELF);
  MPI_Finalize();
}
"""
PART = """\
static int calls;
__attribute__((constructor)) static void start(void) { calls += 40; }
int next(void) { return ++calls; }
"""
ASSEMBLY = '.globl next\nnext: mov $42, %eax\nret\n.section .note.GNU-stack,"",@progbits\n'


@pytest.fixture(name="cc")
def compiler(tmp_path):
    (tmp_path / "main.c").write_text(MAIN)
    (tmp_path / "part.c").write_text(PART)
    words = [PERFCAST, "cc", "--for", "mpi-predict", "clang-19", "-O2"]
    return lambda line, **more: run(*words, *line.split(), cwd=tmp_path, **more)


def sizes(app):
    return [row[1] for row in counts(predict(4, app))]


def test_archives_and_objects_under_any_name(tmp_path, cc):
    cc("-flto=thin -c main.c")
    cc("-flto -c -x c - -o part.so.obj", input=PART)
    run("ar", "rcs", "libmpi_part.a", "part.so.obj", cwd=tmp_path)
    (tmp_path / "words").write_text("-L. -Wl,--whole-archive -l mpi_part -Wl,--no-whole-archive")
    cc("-flto -fuse-ld=lld -Wl,--gc-sections -static main.o @words")
    assert sizes(tmp_path / "a.out") == [42] * 4


def test_a_shared_library(tmp_path, cc):
    cc("-shared -fPIC part.c -o libpart.so")
    cc("main.c -L. -lpart -o app")
    assert sizes(tmp_path / "app") == [42] * 4


def test_assembly(tmp_path, cc):
    (tmp_path / "next.txt").write_text(ASSEMBLY)
    cc("main.c -x assembler next.txt -o app")
    assert sizes(tmp_path / "app") == [42] * 4


@pytest.mark.parametrize(
    "part, cause",
    [(PART, "has variables"), ("extern int step; int next() { return 40 + step++; }", "step")],
)
def test_variables_that_ranks_would_share_give_no_figure(tmp_path, cc, part, cause):
    run("clang-19", "-c", "-xc", "-", "-o", "plain.o", input=part, cwd=tmp_path)
    cc("main.c plain.o -o app")
    assert counts(predict(1, tmp_path / "app"))[0][1] == 42
    done = run(PERFCAST, "mpi", "predict", "-n", 2, "--", tmp_path / "app", check=False)
    assert done.stdout == "" and "plain.o " in done.stderr and cause in done.stderr


def test_a_program_without_mpi_runs_as_it_is(tmp_path, cc):
    cc("-xc - -o tool", input='#include <stdio.h>\nint main() { puts("made"); }')
    assert run(tmp_path / "tool").stdout == "made\n"


def test_a_call_that_is_missing_is_named_at_link_time(tmp_path):
    text = "#include <mpi.h>\nint main() { MPI_Comm c; MPI_Init(0, 0); MPI_Comm_join(0, &c); }"
    (tmp_path / "app.c").write_text(text)
    said = run(PERFCAST, "cc", "--for", "mpi-predict", "clang-19", "app.c", cwd=tmp_path).stderr
    assert said.endswith("unsupported calls: MPI_Comm_join\n")
