"""Files as people save them, and each reader's limits, which docs/formats/inputs.md states."""

import json
import os
import shutil

import pytest
from benchmarks.harness import EXAMPLE, PERFCAST, record, result, run

FORMS = {
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blanks": lambda text: text.replace("\n", " \t\n\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}
TIMES = "site,ranks,run,seconds\n" + "".join(f"recv,{n},1,{n / 8}\n" for n in (2, 4, 8, 16))


def perfcast(words, folder, file="my fïle"):
    argv = [file if word == "FILE" else word for word in words.split()]
    return run(PERFCAST, *argv, cwd=folder, check=False, timeout=60)


def read(words, folder, content):
    (folder / "my fïle").write_bytes(content if isinstance(content, bytes) else content.encode())
    return perfcast(words, folder)


@pytest.mark.parametrize("sample", ["v100", "zen3", "ethernet", "times", "lackey"])
def test_the_ways_of_saving_give_one_result(sample, tmp_path):
    words, text = {
        "times": ("mpi fit FILE --json -", TIMES),
        "lackey": ("report FILE -m zen3 --json -", " L 1000,4\n S 1040,4\n M 1000,8\n"),
    }.get(sample) or ("machines FILE --json -", run(PERFCAST, "machines", sample, "--toml").stdout)
    clean = read(words, tmp_path, text)
    assert json.loads(clean.stdout)["schema"] == 1
    for name, form in FORMS.items():
        assert read(words, tmp_path, form(text)).stdout == clean.stdout, name
    wide = read(words, tmp_path, text.encode("utf-16"))
    assert wide.returncode == 1 and "UTF-8" in wide.stderr


@pytest.mark.parametrize(
    "words, mib",
    [
        ("machines FILE", 1),
        ("blocks --suite FILE", 1),
        ("blocks --input FILE", 4096),
        ("diff FILE FILE", 1024),
        ("mpi fit FILE", 64),
        ("tune a.jscop --properties FILE -o out", 1),
        ("tune FILE -o out", 256),
        ("rewrite FILE", 256),
    ],
)
def test_a_file_beyond_its_limit_is_not_read(words, mib, tmp_path):
    (tmp_path / "my fïle").touch()
    os.truncate(tmp_path / "my fïle", (mib << 20) + 1)
    for file in ["my fïle"] + ["/dev/zero"] * (mib <= 64):
        done = perfcast(words, tmp_path, file)
        assert done.returncode == 1 and f"{file} is over {mib} MiB" in done.stderr


@pytest.mark.parametrize(
    "words, content, message",
    [
        ("machines FILE", "a." * 100_000 + "a = 1", "nested over 256"),
        ("blocks --suite FILE", "[" + "a." * 100_000 + "a]", "nested over 256"),
        ("machines FILE", "a = " + "[" * 100_000, "nested"),
        ("diff FILE FILE", "[" * 1_000_000, "nested over 32"),
        ("diff FILE FILE", '{"schema": 1, "flops": 3}', "that diff can read"),
        ("mpi fit FILE", TIMES + "\n" * (1 << 20), "over 1,048,576 rows"),
        ("mpi fit FILE", TIMES + "Total,16,1,2\n", "count their time twice"),
        ("mpi fit FILE", "site;ranks;run;seconds;calls\na;2;1;0,5;1.000\n", "may be thousands"),
        (
            "mpi fit FILE",
            "site\tranks\trun\tseconds\na\t2\t1\t4,000\na\t4\t1\t900\n",
            "may be thousands",
        ),
        ("tune a.jscop --properties FILE -o out", "numScheds=1.000", "without separators"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_surely_is_refused(words, content, message, tmp_path):
    done = read(words, tmp_path, content)
    assert done.returncode == 1 and message in done.stderr and "my fïle" in done.stderr


def test_a_spreadsheets_timings(tmp_path):
    rows = "recv;2;1;0,250\nRecv;4;1;0,500\nrecv\u00a0;8;1;1,000\nRECV;16;1;2,000\n"
    saved = read("mpi fit FILE --json -", tmp_path, "Our runs\n\nSite;Ranks;Run;Seconds\n" + rows)
    assert saved.stdout == read("mpi fit FILE --json -", tmp_path, TIMES).stdout != ""


@pytest.mark.parametrize("blank", ["\u00a0", "\u202f", "  ", " \u200b", "\t"])
def test_any_blank_in_a_site_s_name_is_a_space(blank, tmp_path):
    plain = TIMES.replace("recv", "halo recv")
    pasted = read("mpi fit FILE --json -", tmp_path, plain.replace(" ", blank, 1))
    assert pasted.stdout == read("mpi fit FILE --json -", tmp_path, plain).stdout != ""


def test_a_table_in_a_windows_code_page_is_refused_by_name(tmp_path):
    done = read("mpi fit FILE", tmp_path, TIMES.replace("recv", "réception").encode("cp1252"))
    assert done.returncode == 1 and "UTF-8" in done.stderr


def test_a_missing_row_is_not_a_time_of_zero(tmp_path):
    rows = "".join(f"send,{n},1,3\n" for n in (2, 4, 8))
    fitted = json.loads(read("mpi fit FILE -n 32 --json -", tmp_path, TIMES + rows).stdout)
    assert fitted["total"]["estimates"][0]["seconds"] == pytest.approx(32 / 8 + 3)
    assert [x["ranks"] for x in fitted["total"]["points"]] == [2, 4, 8]
    misspelt = read("mpi fit FILE", tmp_path, TIMES + "rcev,32,1,4\n")
    assert misspelt.returncode == 1 and "rcev" in misspelt.stderr


def test_ten_times_the_rank_counts_cost_at_most_ten_times_the_instructions(tmp_path):
    def instructions(counts):
        rows = "".join(f"a,{n},1,{1 + 9 / n}\n" for n in range(2, counts + 2))
        (tmp_path / "t.csv").write_text("site,ranks,run,seconds\n" + rows)
        valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=n"]
        run(*valgrind, PERFCAST, "mpi", "fit", "t.csv", "--up-to", counts // 2, cwd=tmp_path)
        return int((tmp_path / "n").read_text().split()[-1])

    assert instructions(2000) < 10 * instructions(200)


def test_three_decimals_throughout_and_dots_that_are_no_keys(tmp_path):
    rows = "site;ranks;run;seconds\n" + "".join(f"a;{n};1;{n}.000\n" for n in (2, 4, 8))
    fitted = read("mpi fit FILE --json -", tmp_path, rows).stdout
    assert fitted == read("mpi fit FILE --json -", tmp_path, rows.replace(".000", "")).stdout != ""
    text = f'# {"." * 300}\nkind = "cluster"\ntitle = "{"a.c " * 300}"\n'
    text += "network.latency_us = 1\nnetwork.gb_per_second = 1"
    assert read("machines FILE", tmp_path, text).returncode == 0


def test_a_long_flat_jscop_is_refused_as_one(tmp_path):
    (tmp_path / "a.jscop").write_text("[" + "{}," * 200_000 + "{}]")
    assert "not a JSCOP" in perfcast("tune a.jscop -o out", tmp_path).stderr


def test_recordings_and_traces_that_were_copied_as_text(tmp_path):
    recording = record(tmp_path, [EXAMPLE, "transpose", 64])
    clean = result("replay", recording, "--trace", tmp_path / "a.trace")
    for log in recording.rglob("*.jsonl"):
        log.write_bytes(log.read_bytes().replace(b"\n", b"\r\n"))
    assert result("replay", recording) == clean
    spoilt = (tmp_path / "a.trace").read_bytes().replace(b"\n", b"\r\n")
    assert "copied as text" in read("report FILE", tmp_path, spoilt).stderr
    shutil.copy(tmp_path / "a.trace", tmp_path / "padded")
    os.truncate(tmp_path / "padded", 1 << 31)
    padded = result("report", tmp_path / "padded")
    assert len(padded["launches"]) == 2 and len(padded["problems"]) == 1
