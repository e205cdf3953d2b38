"""`mpi predict` on small programs, whose times and counts follow from arithmetic."""

import re

import pytest
from benchmarks.harness import PERFCAST, ROOT, run
from benchmarks.mpi.apps import build, counts, predict
from tests.mpi.programs import LINE, PROGRAM, SLOW, program


def failure(app, *flags, status=1):
    done = run(PERFCAST, "mpi", "predict", "-n", 4, *flags, "--", app, check=False)
    assert done.returncode == status and done.stdout == ""
    return done.stderr


def test_a_chain_has_its_transfer_waiting_and_node_hours(tmp_path):
    app = program(
        tmp_path,
        """if (rank > 0) MPI_Recv(bytes, n, MPI_BYTE, rank - 1, 0, world, MPI_STATUS_IGNORE);
        if (rank + 1 < size) MPI_Send(bytes, n, MPI_BYTE, rank + 1, 0, world);""",
    )
    few, many = predict("2,5", app, "{ranks}0000", flags=SLOW)["results"]
    hop = 1 + 50_000 / 1e7
    assert few["seconds"] == pytest.approx(1 + 20_000 / 1e7, abs=1e-3)
    assert many["seconds"] == pytest.approx(4 * hop, abs=1e-3)
    assert many["transfer_seconds"] == pytest.approx(4 * hop / 5, abs=1e-3)
    assert many["waiting_seconds"] == pytest.approx((1 + 2 + 3) * hop / 5, abs=1e-3)
    assert [row[:2] for row in counts(many)] == [(1, 50_000)] * 4 + [(0, 0)]
    assert many["node_hours"] == pytest.approx(5 * 4 * hop / 3600, rel=1e-3)
    assert many["peak_bytes_per_rank"] >= 1 << 20
    paired = predict(5, app, 50_000, flags=[*SLOW, "--ranks-per-node", 2])
    assert paired["nodes"] == 3 and paired["seconds"] == pytest.approx(2 * hop, abs=1e-3)


def test_collectives_take_their_rounds(tmp_path):
    app = program(
        tmp_path,
        """if (n == 0) MPI_Barrier(world);
        if (n == 1) MPI_Bcast(bytes, 1, MPI_BYTE, 3, world);
        if (n == 2) MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_INT, MPI_SUM, world);
        if (n == 3) MPI_Alltoall(MPI_IN_PLACE, 1, MPI_BYTE, bytes, 1, MPI_BYTE, world);""",
    )
    rounds = [round(predict(16, app, n, flags=SLOW)["seconds"]) for n in range(4)]
    # Recursive doubling, a tree of radix 4, recursive doubling again, and all messages at once.
    assert rounds == [4, 2, 4, 1]


def test_a_deadlock_names_each_rank_s_call(tmp_path):
    app = program(
        tmp_path,
        """if (rank < 2) MPI_Send(bytes, 70000, MPI_BYTE, 1 - rank, 0, world);
        if (rank < 2) MPI_Recv(bytes, 70000, MPI_BYTE, 1 - rank, 0, world, MPI_STATUS_IGNORE);
        MPI_Barrier(world);""",
    )
    said = failure(app)
    assert re.search(rf"ranks 0-1: waiting in MPI_Send at \S*app.c:{LINE}\n", said)
    assert re.search(rf"ranks 2-3: waiting in MPI_Barrier at \S*app.c:{LINE + 2}\n", said)
    assert predict(4, app, flags=["--set", "network.eager_limit=1M"])["ranks"] == 4


@pytest.mark.parametrize(
    "body, message",
    [
        ("MPI_Comm parent; MPI_Comm_join(0, &parent);", "MPI_Comm_join at"),
        ("if (rank) MPI_Barrier(world); else MPI_Bcast(&n, 1, MPI_INT, 0, world);", "not match"),
        ('if (rank == 2) puts("no input"), exit(3);', "no input"),
        ("MPI_Send(bytes, 1, MPI_BYTE, size, 0, world);", "has no rank 4"),
        ("if (rank == 1) *(volatile int*)(long)n = 1;", "rank 1 crashed"),
    ],
)
def test_a_failure_names_its_cause(tmp_path, body, message):
    assert message in failure(program(tmp_path, body), status=3 if "exit(3)" in body else 1)


def test_wildcards_polling_and_clocks_are_listed_with_their_lines(tmp_path):
    app = program(
        tmp_path,
        """if (rank > 0) MPI_Send(&rank, 1, MPI_INT, 0, 0, world);
        for (int left = rank ? 0 : size - 1, come = 0; left > 0; left -= come) {
          MPI_Iprobe(left, 0, world, &come, MPI_STATUS_IGNORE); }
        for (int i = 1; i < size && !rank; i++) MPI_Recv(&n, 1, MPI_INT, ANY, 0, world, 0);
        while (MPI_Wtime() < 0.01) {}""",
        "-DANY=MPI_ANY_SOURCE",
    )
    lines = sorted(int(text.split(":")[1]) for text in predict(5, app)["assumptions"])
    assert lines == [LINE + 2, LINE + 3, LINE + 4]


CONVERGING = """double error = 1 + rank;
  #pragma perfcast iterations 3
  while (error > 0.01) {
    error = error / 2;
    if (error > 1e9) exit(2);
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, world);
    MPI_Sendrecv_replace(bytes, 1, MPI_BYTE, rank, 0, rank, 0, world, MPI_STATUS_IGNORE);
  }"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_hint_sets_the_count_and_no_prune_ignores_it(tmp_path, level):
    app = program(tmp_path, CONVERGING, level)
    hinted = predict(4, app)
    assert counts(hinted)[1][0] == 3 and f"app.c:{LINE + 2}: " in hinted["assumptions"][0]
    whole = predict(4, app, flags=["--no-prune"])
    assert counts(whole)[1][0] == 9  # 4 / 2^9 < 0.01
    assert counts(predict(4, app, flags=["--iterations", f"app.c:{LINE + 2}=9"])) == counts(whole)
    assert "no hint at app.c:1" in failure(app, "--iterations", "app.c:1=9")


def test_a_hint_leaves_a_check_for_divergence_alone(tmp_path):
    body = CONVERGING.replace("while (error > 0.01)", "for (;;)")
    app = program(tmp_path, body.removesuffix("}") + "if (error < 0.01) break; }")
    assert counts(predict(4, app))[1][0] == 3


def test_the_user_s_files_are_read_and_never_written(tmp_path):
    app = program(
        tmp_path,
        """FILE* file = fopen("data", rank ? "r" : "r+");
        fscanf(file, "%d", &n);
        if (rank == 0) fputs(" spoilt", file), fclose(fopen("new", "w")), remove("app.c");
        fclose(file), system("rm app.c"), remove("empty"), unlinkat(open(".", 0), "data2", 0);
        MPI_Sendrecv_replace(bytes, n, MPI_BYTE, rank, 0, rank, 0, world, MPI_STATUS_IGNORE);""",
        "-w",
        "-Wno-implicit-function-declaration",
    )
    (tmp_path / "data").write_text("17")
    (tmp_path / "data2").touch()
    (tmp_path / "empty").mkdir()
    done = run(PERFCAST, "mpi", "predict", "-n", 3, "--json", "-", "--", app, cwd=tmp_path)
    assert done.stdout.count('"bytes_sent": 17') == 3
    assert (tmp_path / "data").read_text() == "17" and (tmp_path / "app.c").exists()
    assert not (tmp_path / "new").exists()
    assert (tmp_path / "data2").exists() and (tmp_path / "empty").exists()


SEND_N = "MPI_Sendrecv_replace(bytes, n, MPI_BYTE, rank, 0, rank, 0, world, MPI_STATUS_IGNORE);"
HIDDEN_FLOATS = {
    "maxloc": """struct { double x; int rank; } mine = {-(rank - 3.0) * (rank - 3.0), rank}, best;
        MPI_Allreduce(&mine, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, world);
        n = best.rank;""",
    "by value": """struct Item* items = malloc(80);
        for (int i = 0; i < size; i++) items[i] = (struct Item){i * 1.5f, i};
        for (int i = 0; i < size; i++) n += is_small(items[i]);""",
    "packed": """double x = size * 0.375, y = 0;
        int at = 0, from = 0;
        MPI_Pack(&x, 1, MPI_DOUBLE, bytes, 99, &at, world);
        MPI_Unpack(bytes, at, &from, &y, 1, MPI_DOUBLE, world);
        n = y;""",
}
ITEM = """struct Item { float x; int id; };
__attribute__((noinline)) int is_small(struct Item item) { return item.x < 4; }"""


@pytest.mark.parametrize("name", HIDDEN_FLOATS)
def test_floats_that_steer_as_integers_are_kept(tmp_path, name):
    (tmp_path / "item.h").write_text(ITEM)
    app = program(tmp_path, HIDDEN_FLOATS[name] + SEND_N, "-include", "item.h")
    assert [row[1] for row in counts(predict(8, app))] == [3] * 8


def test_a_library_without_ir_is_named_and_each_run_gets_the_input(tmp_path):
    (tmp_path / "work.c").write_text("double work(long n) { return n; }")
    run("clang-19", "-c", "work.c", cwd=tmp_path)
    run("ar", "rcs", "libwork.a", "work.o", cwd=tmp_path)
    body = f"""double work(long); work(1); if (!rank) scanf("%d", &n);\n{SEND_N}"""
    app = program(tmp_path, body, "-w", "-Wl,-u,work", "libwork.a")
    (tmp_path / "input").write_text("12")
    command = [PERFCAST, "mpi", "predict", "-n", "1,2", "--json", "-", "--", app]
    said = run(*command, stdin=(tmp_path / "input").open()).stdout
    assert said.count('"bytes_sent": 12') == 2 and f"app.c:{LINE}: work was not built" in said
    assert "use < FILE" in run(*command, input="12", check=False).stderr


def test_alone_it_prints_one_rank_s_count_and_rate(tmp_path):
    app = build(tmp_path, ROOT / "examples/mpi/halo.c", "predict")
    said = run(app, 40, env={"MPI_SIZE": "100", "MPI_RANK": "37"}).stdout
    count = predict(100, app, 40)["per_rank"][37]["instructions"]
    assert re.fullmatch(rf"rank 37 of 100: {count} IR instructions, \S+ a second\n", said)
    assert "MPI_RANK=5" in run(app, env={"MPI_RANK": "5"}, check=False).stderr
    assert "was not built by" in failure("true")


def test_it_takes_ir_and_names_its_lines(tmp_path):
    (tmp_path / "app.c").write_text(PROGRAM % "MPI_Barrier(world);")
    includes = run("pkg-config", "--cflags", "ompi-c").stdout.split()
    run("clang-19", "-O1", "-g", "-c", "-emit-llvm", *includes, "app.c", cwd=tmp_path)
    app = build(tmp_path, tmp_path / "app.bc", "predict", compiler="clang-19")
    assert [site["place"] for site in predict(2, app)["sites"]] == [f"app.c:{LINE}"]


FORTRAN = """\
program main
  include 'mpif.h'
  integer :: rank, error, n, requests(2), statuses(mpi_status_size, 2), got(9)
  double precision :: residual
  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  open (11, file='input', status='old')
  read (11, *) n
  residual = n
  do while (residual > 1)
    call halve(residual)
    call mpi_irecv(got, 9, mpi_integer, 1 - rank, 0, mpi_comm_world, requests(1), error)
    call mpi_isend(n, 1, mpi_integer, 1 - rank, 0, mpi_comm_world, requests(2), error)
    call mpi_waitall(2, requests, statuses, error)
    if (statuses(mpi_source, 1) /= 1 - rank .or. got(1) /= n) error stop 'wrong'
  end do
  read (11, *) n
  if (n /= 7) stop 9
  call mpi_finalize(error)
  stop
end
"""


def test_fortran_in_objects_and_an_archive_with_units_and_a_hint(tmp_path):
    (tmp_path / "main.f90").write_text(FORTRAN)
    (tmp_path / "halve.f90").write_text("subroutine halve(x)\nreal(8) x\nx = x / 2\nend\n")
    (tmp_path / "input").write_text("32\n7\n")

    def cc(*words):
        run(PERFCAST, "cc", "--for", "mpi-predict", *words, cwd=tmp_path)

    cc("flang-new-19", "-O2", "-c", "main.f90", "halve.f90")
    run("ar", "rcs", "libhalve.a", "halve.o", cwd=tmp_path)
    for hint, messages in (([], 5), (["--iterations", "main.f90:10=2"], 2)):
        cc(*hint, "flang-new-19", "main.o", "libhalve.a", "-o", "app")
        done = run(PERFCAST, "mpi", "predict", "-n", 2, "--json", "-", "--", "./app", cwd=tmp_path)
        assert done.stdout.count(f'"messages_sent": {messages},') == 2


def test_several_clusters_and_the_programs_own_failure(tmp_path):
    body = """if (rank == 0) MPI_Send(bytes, 1000000, MPI_BYTE, 1, 0, world);
        if (rank == 1) MPI_Recv(bytes, 1000000, MPI_BYTE, 0, 0, world, MPI_STATUS_IGNORE);
        if (n > 0) exit(n);"""
    app = program(tmp_path, body)
    for name, rate in [("slow", 0.01), ("fast", 0.02)]:
        text = f'kind = "cluster"\n[network]\nlatency_us = 1\ngb_per_second = {rate}\n'
        (tmp_path / name).write_text(text)
    both = predict(2, app, flags=["-m", f"{tmp_path / 'slow'},{tmp_path / 'fast'}"])["results"]
    assert [one["seconds"] for one in both] == pytest.approx([0.1, 0.05], rel=0.05)
    assert run(PERFCAST, "mpi", "predict", "-n", 2, "--", app, 7, check=False).returncode == 7
