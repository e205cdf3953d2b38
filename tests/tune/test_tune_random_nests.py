"""Random nests under sampled schedules, against the original. PERFCAST_RANDOM_NESTS sets how many.

`tune` compares each candidate's results with the original's; the output is compared here too.
"""

import os
import random

import pytest
from tests.tune.tune_programs import assert_same, tune, write

SHIFT = 46  # keeps subscripts inside the arrays


def subscript(dice, counters):
    terms = (
        [f"{dice.choice('++++-')} {name}" for name in dice.sample(counters, 1)] if counters else []
    )
    return " ".join([str(SHIFT + dice.randint(-2, 2)), *terms])


def element(dice, counters):
    name = dice.choice("aabbxys")
    rank = {"a": 2, "b": 2, "s": 0}.get(name, 1)
    return name + "".join(f"[{subscript(dice, counters)}]" for _ in range(rank))


def statement(dice, counters):
    value = " + ".join(f"0.{dice.randint(1, 3)} * {element(dice, counters)}" for _ in range(2))
    text = f"{element(dice, counters)} {dice.choice(['=', '=', '-='])} {value};"
    if len(counters) > 1 and dice.random() < 0.2:
        return f"if ({counters[0]} {dice.choice(['<', '>=', '!='])} {counters[-1]}) {text}"
    return text


def loop(dice, counters):
    name = "ijk"[len(counters)]
    low = dice.choice(["0", "0", "1", *counters[-1:]])
    high = dice.choice(["n", "m", "n", *counters[-1:]] if low in "01" else ["n", "m"])
    step = dice.choice([1, 1, 1, 1, 2])
    head = f"for ({name} = {low}; {name} < {high}; {name} += {step})"
    if dice.random() < 0.2:
        head = f"for ({name} = {high}; {name} >= {low}; {name} -= {step})"
    inner = [*counters, name]
    parts = [statement(dice, inner) for _ in range(dice.randint(0, 1))]
    deeper = len(inner) < 3 and dice.random() < 0.75
    parts.insert(dice.randint(0, 1), loop(dice, inner) if deeper else statement(dice, inner))
    return head + " {\n" + "\n".join(parts) + "\n}"


@pytest.mark.parametrize("seed", range(int(os.environ.get("PERFCAST_RANDOM_NESTS", 6))))
def test_every_sampled_schedule_computes_the_same(tmp_path, seed):
    dice = random.Random(seed)
    source = write(tmp_path, "\n".join(loop(dice, []) for _ in range(dice.randint(1, 2))))
    # A small population has few starts, so most candidates are sampled or bred.
    limit = "ALL" if seed % 4 == 3 else 2
    settings = tmp_path / "search.properties"
    settings.write_text(f"regularPopulationSize = 3\nmaxNumRays = {limit}\nmaxNumLines = {limit}\n")
    flags = ["--search", ["random", "genetic", "letsee"][seed % 3], "--properties", settings]
    flags += ["--always", "--evaluations", 10, "--seed", seed, "--args", 38]
    tuned = tune(tmp_path, source, *flags, cflags=["-ffp-contract=off"])
    assert not any("illegal" in trial["detail"] for trial in tuned.region["trials"])
    assert_same(source, tuned)
