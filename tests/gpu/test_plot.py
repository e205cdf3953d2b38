"""--plot. A small SVG's markers are paths, so where they lie can be checked by arithmetic."""

import re
import struct
from xml.etree import ElementTree

import pytest
from benchmarks.harness import EXAMPLE, PERFCAST, ROOT, Buffer, Launch, app, record, run

SVG = "{http://www.w3.org/2000/svg}"
SOURCE = """
kernel void idle(global int* unused) {}
kernel void squares(global const float* in, global float* out) {
  int i = get_global_id(0);
  out[i * i] = in[7 - i];
}
kernel void count(global int* total) { atomic_inc(total); }
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    launches = [
        Launch("idle", [8], [8], [Buffer(8)]),
        Launch("squares", [8], [8], [Buffer(8), Buffer(64)]),
        Launch("count", [8], [8], [Buffer(1, "int32")]),
    ]
    return record(folder, app(folder, SOURCE, launches))


def plot(recording, file, *flags):
    run(PERFCAST, "report", recording, "--plot", file, *flags)
    return ElementTree.parse(file).getroot()


def markers(svg):
    """(shape, x, y, lightness) of each coloured path: all else is grey."""
    found = []
    for path in svg.iter(SVG + "path"):
        colour = re.search(r"rgb\((.*?)%, ?(.*?)%, ?(.*?)%\)", str(path.attrib))
        if colour is None or len(set(colour.groups())) == 1:
            continue
        outline = path.get("d")
        shape = "dot" if "C" in outline else "triangle" if "Z" in outline else "cross"
        numbers = [float(word) for word in re.findall(r"[-\d.]+", outline)]
        x, y = [(min(numbers[i::2]) + max(numbers[i::2])) / 2 for i in (0, 1)]
        found.append((shape, x, y, float(colour[2])))  # viridis grows greener all the way
    return found


def shares(values):
    return pytest.approx(
        [(v - min(values)) / (max(values) - min(values)) for v in values], abs=0.01
    )


@pytest.mark.parametrize("order", ["none", "seq", "rr", "rand", "coalesced", "gpu"])
def test_markers_lie_at_their_elements_in_every_order(small, tmp_path, order):
    svg = plot(small, tmp_path / "x.svg", "--order", order)
    assert svg.find(SVG + "title").text == "Memory accesses of squares (launch 2)"
    description = svg.find(SVG + "desc").text
    assert "in: reads (global, 4-byte elements)" in description and "all 16 accesses" in description
    found = markers(svg)
    assert [shape for shape, *_ in found] == 2 * (8 * ["dot"] + 8 * ["cross"])
    for column in [found[:16], found[16:]]:
        reads, writes = [sorted(part, key=lambda m: m[3]) for part in (column[:8], column[8:])]
        assert shares([-m[2] for m in reads]) == [(7 - i) / 7 for i in range(8)]
        assert shares([-m[2] for m in writes]) == [i * i / 49 for i in range(8)]
        assert all(read[1] < write[1] for read, write in zip(reads, writes))
        places = {
            "seq": [*range(0, 16, 2), *range(1, 16, 2)],
            "rr": range(16),
            "coalesced": range(16),
            "gpu": 8 * [0] + 8 * [15],
        }
        if order in places:
            assert shares([m[1] for m in reads + writes]) == [x / 15 for x in places[order]]


def test_another_launch_and_its_atomics(small, tmp_path):
    svg = plot(small, tmp_path / "x.svg", "-k", "count", "--order", "seq")
    assert "count (launch 3)" in svg.find(SVG + "title").text
    assert [shape for shape, *_ in markers(svg)] == 16 * ["triangle"]


def test_a_long_launch_is_thinned_and_says_so(tmp_path):
    recording = record(tmp_path, [EXAMPLE, "transpose", "512"])
    svg = plot(recording, tmp_path / "x.svg", "-j", "1")
    assert f"of {2 * 512 * 512:,} accesses, thinned" in svg.find(SVG + "desc").text
    assert (tmp_path / "x.svg").stat().st_size < 1_000_000
    plot(recording, tmp_path / "y.svg", "-j", "2")
    assert (tmp_path / "x.svg").read_bytes() == (tmp_path / "y.svg").read_bytes()
    svg = plot(recording, tmp_path / "x.svg", "-m", "gtx480", "--sample", "25%")
    assert "estimated" in svg.find(SVG + "title").text
    assert " of 1,024 work-groups were simulated" in svg.find(SVG + "desc").text


def test_a_long_group_shows_only_its_first_accesses(tmp_path):
    source = """kernel void k(global float* a) {
      float sum = 0;
      for (int i = 0; i < 20000; ++i) sum += a[i];
      a[20000] = sum;
    }"""
    recording = record(tmp_path, app(tmp_path, source, [Launch("k", [1], [1], [Buffer(20001)])]))
    svg = plot(recording, tmp_path / "x.svg", "--order", "seq")
    description = svg.find(SVG + "desc").text
    assert "Left: all 20,001 accesses. Right: the first 4,096 accesses" in description


def test_a_png_from_a_trace_file(tmp_path):
    trace = ROOT / "tests/fixtures/transpose-v1.trace"
    run(PERFCAST, "report", trace, "--plot", tmp_path / "x.PNG")
    magic, width = struct.unpack(">8s8xI", (tmp_path / "x.PNG").read_bytes()[:20])
    assert (magic, width) == (b"\x89PNG\r\n\x1a\n", 7 * 216)


def test_odd_names_stay_text(small, tmp_path):
    machine = tmp_path / "<script>\"&'=cmd\udcff\uffff.toml"
    machine.write_bytes((ROOT / "machines/presets/v100.toml").read_bytes())
    svg = plot(small, tmp_path / "x.svg", "-m", machine)
    assert "<script>\"&'=cmd\ufffd\ufffd" in svg.find(SVG + "desc").text
    assert not list(svg.iter(SVG + "script")) and len(markers(svg)) == 32


@pytest.mark.parametrize(
    "file, flags, status, message",
    [("x.pdf", [], 2, "must end in .png or .svg"), ("x.png", ["-k", "idle"], 1, "nothing to draw")],
)
def test_mistakes(small, tmp_path, file, flags, status, message):
    done = run(PERFCAST, "report", small, "--plot", tmp_path / file, *flags, check=False)
    assert done.returncode == status and message in done.stderr
    assert not (tmp_path / file).exists()
