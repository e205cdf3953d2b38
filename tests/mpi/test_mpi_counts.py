"""Predicted counts against real runs under Open MPI, and predicted times against SimGrid."""

from pathlib import Path

import pytest
from benchmarks.mpi.apps import EXAMPLES, build, counts, measure, predict, replay

ARGUMENTS = {"sweep.f90": [5, 4, 23, 2], "halo.c": [70], "cg.cpp": [7]}


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_mini_app(tmp_path, name):
    real, model = (build(tmp_path, EXAMPLES[name], mode) for mode in ("time", "predict"))
    for ranks in (4, 6):
        expected = measure(ranks, real, *ARGUMENTS[name])
        pruned = predict(ranks, model, *ARGUMENTS[name])
        whole = predict(ranks, model, *ARGUMENTS[name], flags=["--no-prune"])
        assert counts(pruned) == counts(whole) == counts(expected)
        assert whole["output"] == expected["output"] != "" and pruned["output"] == ""
    assert len(pruned["assumptions"]) == (name == "halo.c") and not whole["assumptions"]
    assert bool(pruned["kept_for"]) == (name == "cg.cpp")
    for flags in ([], ["-m", "ethernet", "--set", "network.eager_limit=256"]):
        ours = predict(24, model, flags=["--simgrid", tmp_path, *flags])["seconds"]
        assert ours == pytest.approx(replay(tmp_path, 24), rel=0.05)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_every_family_of_calls_gives_what_open_mpi_does(tmp_path, level):
    source = Path(__file__).with_name("mpi_calls.c")
    real, model = (build(tmp_path, source, mode, level) for mode in ("time", "predict"))
    expected = measure(6, real, "-b", "-a")
    whole = predict(6, model, "-b", "-a", flags=["--no-prune", "--simgrid", tmp_path])
    assert whole["output"].split()[:6] == expected["output"].split()
    assert counts(predict(6, model, "-b", "-a")) == counts(whole) == counts(expected)
    assert whole["seconds"] == pytest.approx(replay(tmp_path, 6), rel=0.1)
    # Which rank runs the program's own operation is MPI's choice, so only the results are compared.
    whole = predict(6, model, "operation", flags=["--no-prune"])
    assert whole["output"] == measure(6, real, "operation")["output"]
    assert sum(row[2] for row in counts(predict(6, model, "operation"))) == sum(
        row[2] for row in counts(whole)
    )
