"""No advice on kernels proposes a change that would alter the app's results."""

import pytest
from tests.gpu.opencl_apps import findings, report

SOURCE = """
kernel void add(global const int* in, global int* out) {
  out[get_global_id(0)] += in[get_global_id(0)];
}
"""
START = """
host, table = np.zeros(4096, np.int32), np.ones(4096, np.int32)
a, b = buffer(table), buffer(host)
def step(source, target): add(queue, (4096,), (256,), source, target)
def copy(*arguments, **more): cl.enqueue_copy(queue, *arguments, **more)
for i in range(8):
"""
# Each of these needs every transfer that it makes.
NEEDED = {
    "a row and a column": """
    for region, pitch in ((1024, 4), 1024), ((1024, 4), 4096):
        copy(b, table, buffer_origin=(0, 0), host_origin=(0, 0), region=region,
             buffer_pitches=(pitch,), host_pitches=(1024,))
    step(a, b)""",
    "the kernel's output changes to another buffer": """
    if i == 0: c = zeros(4096)
    copy(c, table)
    step(a, b); step(a, b); step(a, c)""",
    "the host changes its copy only later": """
    step(a, b); copy(host, b)
    host[0] += i > 1
    if i > 1: copy(b, host)""",
    "accumulators that start as a table does": """
    step(a, c := buffer(table)); copy(host, c)""",
    "the host writes shared memory directly": """
    if i == 0: shared = cl.fsvm_empty(context, 4096, np.int32); step(a, b)
    shared[:] = i
    copy(cl.SVM(shared), table)
    add(queue, (4096,), (256,), cl.SVM(shared), b).wait()""",
}


@pytest.mark.parametrize("loop", NEEDED)
def test_needed_transfers_are_left_alone(tmp_path, loop):
    assert not findings(report(tmp_path, SOURCE, START + NEEDED[loop]), "needless-transfer")


def test_an_upload_that_is_sometimes_needed_stays_in_the_loop(tmp_path):
    loop = "    table += i == 4; copy(a, table); step(a, b)"
    (finding,) = findings(report(tmp_path, SOURCE, START + loop), "needless-transfer")
    assert finding["saving"]["amount"] == 7 * 16384
    assert finding["change"].startswith("Upload them only when")


def test_sizes_and_copies_that_results_depend_on(tmp_path):
    source = """
    kernel void plain(global int* o) { o[get_global_id(0)] = 1; }
    kernel void grouped(global int* o) { o[get_global_id(0)] = get_group_id(0); }
    kernel void sized(global int* o) { o[get_global_id(0)] = get_global_size(0); }
    kernel void pairs(global const int* in, global int* out) {
      int sum = 0;
      for (int i = 0; i < 256; ++i) sum += in[i] ^ get_global_id(0);
      out[256 + get_global_id(0)] = sum;
    }"""
    script = """
        for kernel, size in (plain, 1024), (grouped, 1024), (sized, 1000):
            kernel(queue, (size,), (8,), zeros(1024))
        a, b = zeros(1280), zeros(1280)
        for out in b, a: pairs(queue, (1024,), (256,), a, out)
    """
    document = report(tmp_path, source, script, "-m", "gtx480")
    plain, grouped, sized = (x["change"] for x in findings(document, "work-group-size"))
    assert plain.startswith("Use a local size") and "Rewrite it" in grouped
    assert sized.startswith("Pass the true global size")
    apart, aliased = ([x["rule"] for x in each["advice"]] for each in document["launches"][3:])
    assert "local-reuse" in apart and "local-reuse" not in aliased
