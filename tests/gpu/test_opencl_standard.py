"""Replay follows the OpenCL specification where drivers do: samplers, headers and shared memory."""

import pytest
from benchmarks.harness import record, result
from tests.gpu.opencl_apps import command, findings, report

# An image of 32 x 32 pixels of 16 bytes has two pixels in a sector. A warp reads one row, from
# (x, y), so it takes 16 sectors for each row that it reaches.
READS = {
    "repeat": ("TRUE | CLK_ADDRESS_REPEAT", "NEAREST", "(at + 0.5f) / 32 - 3", 16 * 32),
    "mirror": ("TRUE | CLK_ADDRESS_MIRRORED_REPEAT", "NEAREST", "(at + 0.5f) / 32 + 1", 16 * 32),
    "edge": ("FALSE | CLK_ADDRESS_CLAMP_TO_EDGE", "NEAREST", "at + 40", 32),
    "border": ("FALSE | CLK_ADDRESS_CLAMP", "NEAREST", "at + 16", 8 * 16),
    "linear": ("FALSE | CLK_ADDRESS_CLAMP_TO_EDGE", "LINEAR", "at + 1", 16 * (2 * 31 + 1)),
    "seam": ("TRUE | CLK_ADDRESS_REPEAT", "LINEAR", "at * 0", 4 * 32),
    "outside": ("FALSE | CLK_ADDRESS_NONE", "NEAREST", "at + (float2)(0, at.y == 31)", 16 * 31),
}


def test_samplers(tmp_path):
    source = "".join(
        f"""kernel void {name}(read_only image2d_t image, global float4* out) {{
          const sampler_t sampler = CLK_NORMALIZED_COORDS_{mode} | CLK_FILTER_{kind};
          const float2 at = (float2)(get_global_id(0), get_global_id(1));
          out[get_global_id(1) * 32 + get_global_id(0)] = read_imagef(image, sampler, {position});
        }}"""
        for name, (mode, kind, position, _) in READS.items()
    )
    script = f"""
        image = cl.image_from_array(context, np.ones((32, 32, 4), np.float32), 4)
        for kernel in {", ".join(READS)}: kernel(queue, (32, 32), (32, 1), image, zeros(4096))
    """
    document = report(tmp_path, source, script)
    got = {x["kernel"]: x["image"]["load_sectors"] for x in document["launches"]}
    assert got == {name: read[3] for name, read in READS.items()}
    (fault,) = findings(document, "out-of-bounds")
    assert "(0, 31) reads a pixel outside the image image (32 such" in fault["message"]


def test_the_order_of_headers(tmp_path):
    """The driver is the judge: each header gives another value, so another one would differ."""
    (tmp_path / "inc").mkdir()
    files = ["given.h", "inc/given.h", "both.h", "inc/both.h"]
    for value, name in enumerate(files):
        (tmp_path / name).write_text(f"{value}\n")
    script = f"""
        os.chdir({str(tmp_path)!r})
        unit = cl.Program(context, '''kernel void k(global int* o) {{ o[0] =
          #include "given.h"
          ; o[1] =
          #include <given.h>
          ; o[2] =
          #include "both.h"
          ; o[3] =
          #include <both.h>
          ; }}''')
        unit.compile("-I inc", headers=[("given.h", cl.Program(context, "7"))])
        cl.link_program(context, [unit]).k(queue, (1,), (1,), zeros(4))
    """
    (launch,) = result("replay", record(tmp_path, command("", script)), "--time")["launches"]
    assert (launch["status"], launch["reason"]) == ("verified", "")
    assert {site["file"] for site in launch["sites"]} == {"k.cl"}


def test_pointers_within_shared_virtual_memory(tmp_path):
    source = """typedef struct Node { global struct Node* next; long value; } Node;
    kernel void hop(global Node* from, global Node* to) {
      global Node* far = from[get_global_id(0)].next->next;
      to[get_global_id(0)] = (Node){far, far->value};
    }"""
    script = """
        blocks = [cl.fsvm_empty(context, (64, 2), np.int64) for _ in range(2)]
        for i in range(64): blocks[0][i] = blocks[0].ctypes.data + 16 * ((i + 1) % 64), i
        hop(queue, (64,), (64,), *map(cl.SVM, blocks)).wait()
        assert list(blocks[1][:, 1]) == [(i + 2) % 64 for i in range(64)]
        hop(queue, (64,), (64,), cl.SVM(blocks[1]), zeros(256)).wait()
    """
    document = report(tmp_path, source, script)
    launch, foreign = document["launches"]
    assert foreign["status"] == "skipped" and "not among its arguments" in foreign["reason"]
    assert (launch["status"], launch["global"]["loads"]) == ("verified", 3 * 64)
    assert not findings(document, "out-of-bounds")


FILL = "kernel void fill(global int* o) { o[get_global_id(0)] = get_global_id(0); }"


def test_dirty_lines_are_written_back_unless_they_stay(tmp_path):
    def written(buffers):
        script = f"""
            buffers = [cl.Buffer(context, 0, 1 << 18) for _ in range({buffers})]
            for i in range(8): fill(queue, (1 << 16,), (256,), buffers[i % {buffers}])
        """
        document = report(tmp_path, FILL, script, "-m", "gtx480", recording=["--all"])
        return [launch["dram"]["write_bytes"] >> 10 for launch in document["launches"]]

    # L2 has 768 KiB, so the last three buffers are still there when the app ends.
    assert written(8) == [256] * 5 + [0] * 3
    assert written(2) == [0] * 8


@pytest.mark.parametrize("engine", ["jit", "pocl"])
def test_an_unused_component_beyond_the_buffer_is_not_loaded(tmp_path, engine):
    """Pixels of three channels are often read as four. Only a use of the fourth is a fault."""
    source = """
        #define PIXEL vload4(0, in + 3 * get_global_id(0))
        kernel void three(global const float* in, global float* out) {
          const float4 pixel = PIXEL;
          out[get_global_id(0)] = pixel.x + 2 * pixel.y + 4 * pixel.z;
        }
        kernel void staged(global const float* in, global float* out) {
          local float tile[4];
          if (get_local_id(0) < 4) tile[get_local_id(0)] = in[get_local_id(0)];
          barrier(CLK_LOCAL_MEM_FENCE);
          const float4 pixel = vload4(0, tile + 1);
          out[get_global_id(0)] = pixel.x + 2 * pixel.y + 4 * pixel.z;
        }
        kernel void four(global const float* in, global float* out) {
          const float4 pixel = PIXEL;
          out[get_global_id(0)] = pixel.x + pixel.w;
        }"""
    script = """
        pixels = buffer(np.arange(1, 100, dtype=np.float32))
        for kernel in three, staged, four: kernel(queue, (33,), (33,), pixels, zeros(33))
    """
    document = report(tmp_path, source, script, "--engine", engine)
    assert [launch["status"] for launch in document["launches"][:2]] == ["verified"] * 2
    rules = [[x["rule"] for x in launch["advice"]] for launch in document["launches"]]
    assert ["out-of-bounds" in each for each in rules] == [False, False, True]
