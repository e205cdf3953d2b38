"""Numbers that reach control by hidden paths. Each program must end with n = 6 on every rank."""

import pytest
from benchmarks.harness import PERFCAST, run
from benchmarks.mpi.apps import build, predict

PROGRAM = """\
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))
#define SHIFT(from, count, type, to, room, to_type) MPI_Sendrecv(from, count, type, \\
  (rank + 1) %% size, 0, to, room, to_type, (rank + size - 1) %% size, 0, world, MPI_STATUS_IGNORE)
APART void fill(double* x, int size) { for (int i = 0; i < 4; i++) x[i] = size * 0.75 + i; }
%s
int main(int argc, char** argv) {
  int rank, size, n = 0;
  char bytes[99] = {0};
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &size);
  double *x = calloc(4, 8), *y = calloc(4, 8);
  fill(x, size);  // 6, 7, 8, 9
  %s
  MPI_Bcast(&n, 0, MPI_INT, 0, world);
  for (int i = 0; i < n && i < 99; i++) MPI_Send(0, 0, MPI_INT, rank, 1, world);
  MPI_Finalize();
}
"""
SIX = "0x4018000000000000"
PATHS = {
    "cast": ("APART int six(void* p) { return *(int64_t*)p == %s ? 6 : 0; }" % SIX, "n = six(x);"),
    "union's byte": (
        """union U { double x; unsigned char c[8]; };
        APART int top(union U* u) { return u->c[6] / 4; }""",
        "n = top((union U*)x);",
    ),
    "sent as integers": (
        "",
        f"long got; SHIFT(x, 1, MPI_LONG, &got, 1, MPI_LONG); n = got == {SIX} ? 6 : 0;",
    ),
    "received as bytes": ("", "SHIFT(x, 1, MPI_DOUBLE, y, 8, MPI_PACKED); n = y[0];"),
    "addresses": (
        "",
        """MPI_Aint at[2]; MPI_Datatype from, to;
        MPI_Get_address(x, at); MPI_Type_create_hindexed(1, (int[]){2}, at, MPI_DOUBLE, &from);
        at[1] = (MPI_Aint)y - (MPI_Aint)bytes;
        MPI_Type_create_struct(1, (int[]){2}, at + 1, (MPI_Datatype[]){MPI_DOUBLE}, &to);
        MPI_Type_commit(&from); MPI_Type_commit(&to);
        SHIFT(MPI_BOTTOM, 1, from, bytes, 1, to); n = y[0];""",
    ),
    "pointer in a message": (
        "",
        """double* back;
        MPI_Sendrecv(&x, 8, MPI_BYTE, rank, 0, &back, 8, MPI_BYTE, rank, 0, world, 0);
        n = *back;""",
    ),
    "pointer in halves": (
        "APART double* join(uint32_t a, uint32_t b) { return (double*)((uint64_t)a << 32 | b); }",
        "n = *join((uintptr_t)x >> 32, (uintptr_t)x);",
    ),
    "pointer copied in pieces": (
        "APART void copy(int* to, int* from, int k) { while (k--) to[k] = from[k]; }",
        "double* same; copy((int*)&same, (int*)&x, size / 4); n = *same;",
    ),
    "MPI through a pointer": (
        "__typeof__(MPI_Bcast)* volatile spread = MPI_Bcast;",
        "if (rank == 1) y[0] = x[0]; spread(y, 1, MPI_DOUBLE, 1, world); n = y[0];",
    ),
    "text file": (
        "",
        """sprintf(bytes, "part%d", rank); FILE* f = fopen(bytes, "w"); fprintf(f, "%.0f", x[0]);
        fclose(f); MPI_Barrier(world); sprintf(bytes, "part%d", rank ^ 1);
        fscanf(fopen(bytes, "r"), "%d", &n);""",
    ),
    "length of output": ("", 'n = printf("%.0f", x[0] * 1e5);'),
    "varargs": (
        """APART int first(int k, ...) {
          va_list list; va_start(list, k); return *va_arg(list, double*); }""",
        "n = first(0, x);",
    ),
    "callback": (
        "int down(const void* a, const void* b) { return *(double*)a < *(double*)b ? 1 : -1; }",
        f"qsort(x, 4, 8, down); n = *(long*)&x[3] == {SIX} ? 6 : 0;",
    ),
    "errno": ("", "errno = 0; y[0] = sqrt(5 - x[0]); n = errno == EDOM ? 6 : 0;"),
    "exception flags": (
        "APART void divide(double* y, double* x) { y[0] = 1 / (x[0] - 6); }",
        """feclearexcept(FE_ALL_EXCEPT); divide(y, x); MPI_Barrier(world);
        n = fetestexcept(FE_DIVBYZERO) ? 6 : 0; printf("%g", y[0]);""",
    ),
}


def program(folder, functions, body, *flags):
    (folder / "app.c").write_text(PROGRAM % (functions, body))
    return build(folder, folder / "app.c", "predict", "-w", *flags, "-lm")


def sent(app):
    return [rank["messages_sent"] for rank in predict(8, app)["per_rank"]]


@pytest.mark.parametrize("name", PATHS)
def test_a_number_that_steers_is_computed(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    functions, body = PATHS[name]
    exchanges = body.count("SHIFT(") + body.count("MPI_Sendrecv(")
    assert sent(program(tmp_path, functions, body)) == [6 + exchanges] * 8


def test_numbers_beside_integers_that_steer_are_still_left_out(tmp_path):
    """The assembly reads the flag for inexact results, which only the two whole ranks raise."""
    functions = """struct Grid { int n; double sum; double* u; };
        APART void relax(struct Grid* g) { for (int i = 0; i < 4; i++) g->sum += g->u[i] / 7; }
        APART int length(struct Grid* g) { return g->n; }"""
    body = """struct Grid g = {size - 2, 0, x};
        __builtin_ia32_ldmxcsr(0x1f80);
        relax(&g);
        int flags; __asm__ volatile("sub $136, %%rsp; stmxcsr (%%rsp); pop %q0; add $128, %%rsp"
                                    : "=r"(flags));
        MPI_Allreduce(MPI_IN_PLACE, &g.sum, 1, MPI_DOUBLE, MPI_SUM, world);
        MPI_Allreduce(MPI_IN_PLACE, &g.n, 1, MPI_INT, MPI_MAX, world);
        printf("%g", g.sum);
        n = length(&g) + (flags >> 5 & 1);"""
    assert sent(program(tmp_path, functions, body)) == [7, 6, 6, 6, 6, 7, 6, 6]


def test_datatypes_that_do_not_match_give_no_figure(tmp_path):
    app = program(tmp_path, "", "long got; SHIFT(x, 1, MPI_DOUBLE, &got, 1, MPI_LONG); n = got;")
    done = run(PERFCAST, "mpi", "predict", "-n", 8, "--", app, check=False)
    assert done.returncode == 1 and done.stdout == "" and "which MPI forbids" in done.stderr
