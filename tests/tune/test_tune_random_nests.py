"""Random nests under sampled schedules, against the original. PERFCAST_RANDOM_NESTS sets how many.

`tune` compares each candidate's results with the original's; the output is compared here too.
"""

import os
import random

import pytest
from tests.tune.tune_programs import assert_same, tune, write

SHIFT = 46  # keeps subscripts inside the arrays


def subscript(rng, counters):
    terms = (
        [f"{rng.choice('++++-')} {name}" for name in rng.sample(counters, 1)] if counters else []
    )
    return " ".join([str(SHIFT + rng.randint(-2, 2)), *terms])


def element(rng, counters):
    name = rng.choice("aabbxys")
    rank = {"a": 2, "b": 2, "s": 0}.get(name, 1)
    return name + "".join(f"[{subscript(rng, counters)}]" for _ in range(rank))


def statement(rng, counters):
    value = " + ".join(f"0.{rng.randint(1, 3)} * {element(rng, counters)}" for _ in range(2))
    text = f"{element(rng, counters)} {rng.choice(['=', '=', '-='])} {value};"
    if len(counters) > 1 and rng.random() < 0.2:
        return f"if ({counters[0]} {rng.choice(['<', '>=', '!='])} {counters[-1]}) {text}"
    return text


def loop(rng, counters):
    name = "ijk"[len(counters)]
    low = rng.choice(["0", "0", "1", *counters[-1:]])
    high = rng.choice(["n", "m", "n", *counters[-1:]] if low in "01" else ["n", "m"])
    step = rng.choice([1, 1, 1, 1, 2])
    head = f"for ({name} = {low}; {name} < {high}; {name} += {step})"
    if rng.random() < 0.2:
        head = f"for ({name} = {high}; {name} >= {low}; {name} -= {step})"
    inner = [*counters, name]
    parts = [statement(rng, inner) for _ in range(rng.randint(0, 1))]
    deeper = len(inner) < 3 and rng.random() < 0.75
    parts.insert(rng.randint(0, 1), loop(rng, inner) if deeper else statement(rng, inner))
    return head + " {\n" + "\n".join(parts) + "\n}"


@pytest.mark.parametrize("seed", range(int(os.environ.get("PERFCAST_RANDOM_NESTS", 6))))
def test_every_sampled_schedule_computes_the_same(tmp_path, seed):
    rng = random.Random(seed)
    source = write(tmp_path, "\n".join(loop(rng, []) for _ in range(rng.randint(1, 2))))
    # A small population has few starts, so most candidates are sampled or bred.
    limit = "ALL" if seed % 4 == 3 else 2
    settings = tmp_path / "search.properties"
    settings.write_text(f"regularPopulationSize = 3\nmaxNumRays = {limit}\nmaxNumLines = {limit}\n")
    flags = ["--search", ["random", "genetic", "letsee"][seed % 3], "--properties", settings]
    flags += ["--always", "--evaluations", 10, "--seed", seed, "--args", 38]
    tuned = tune(tmp_path, source, *flags, cflags=["-ffp-contract=off"])
    assert not any("illegal" in trial["detail"] for trial in tuned.region["trials"])
    assert_same(source, tuned)
