"""A value on the command line is read as the user meant it, or refused."""

import os

import pytest
from benchmarks.harness import PERFCAST, ROOT, result, run

TRACE = ROOT / "tests/fixtures/transpose-v1.trace"


@pytest.mark.parametrize(
    "words, said",
    [
        (["report", TRACE, "--source", ""], "--source has an empty value"),
        (["report", TRACE, "--json=", "--cold"], "--json has an empty value"),
        (["report", TRACE, "-k", " "], "-k has an empty value"),
        (["report", ""], "an input has an empty value"),
        (["report", TRACE, "-m", "v100,"], "an item is empty"),
        (["report", TRACE, "--launcher", ""], "--launcher has an empty value"),
        (["mpi", "fit", "a.csv", "--cluster", ""], "--cluster has an empty value"),
        (["report", TRACE, "--json", "--fail-on=all"], "--json needs a value"),
        (["report", TRACE, "--csv", "-k", "naive"], "--csv needs a value"),
        (["record", "-o", "--all", "--", "true"], "-o needs a value"),
        (["tune", "a.c", "-o", "b.c", "--args", "--again"], "--args needs a value"),
        (["record", "-output", "true"], "needs two dashes: --output"),
        (["record", "--output=~/app.rec", "true"], "did not expand"),
        (["report", TRACE, "--registers", "1.000"], "whole number"),
        (["report", TRACE, "--registers", "32.5"], "whole number"),
        (["report", TRACE, "--timeout", "1,5"], "not a number"),
        (["report", TRACE, "--tolerance", "nan"], "not a number"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, words, said):
    done = run(PERFCAST, *words, check=False, cwd=tmp_path)
    assert (done.returncode, os.listdir(tmp_path)) == (2, []) and said in done.stderr


@pytest.mark.parametrize("text, value", [("010", 10), ("1e2", 100), ("0x20", 32), (" 64", 64)])
def test_numbers_are_decimal(text, value):
    assert result("report", TRACE, "--registers", text)["registers"] == value


def test_a_large_seed_keeps_every_digit():
    assert result("report", TRACE, "--seed", 10**18 - 1)["seed"] == 10**18 - 1


def test_values_that_are_joined_to_their_option(tmp_path):
    run(PERFCAST, "record", "-o=app.rec", "true", cwd=tmp_path)
    run(PERFCAST, "report", TRACE, "--json=--odd", cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["--odd", "app.rec"]


def test_an_app_s_words_are_not_ours_to_check(tmp_path):
    done = run(PERFCAST, "record", "printf", "<%s>", "", "-o", "--all", "~/x", cwd=tmp_path)
    assert done.stdout == "<><-o><--all><~/x>"
