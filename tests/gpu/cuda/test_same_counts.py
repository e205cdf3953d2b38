"""One kernel gives the same counts in CUDA, HIP and OpenCL C, and `predict` takes all three."""

import pytest
from benchmarks.harness import PERFCAST, record, result, run

from tests.gpu.cuda.built import build

WORDS = {
    "KERNEL": ("kernel", "__global__"),
    "GLOBAL": ("global", ""),
    "LOCAL": ("local", "__shared__"),
    "BARRIER": ("barrier(CLK_LOCAL_MEM_FENCE)", "__syncthreads()"),
    "ADD": ("atomic_add", "atomicAdd"),
    "SWAP(x, n)": ("sub_group_shuffle_xor(x, (uint)n)", "__shfl_xor(x, n)"),
    "ID(d, a)": ("(int)get_global_id(d)", "(int)(blockIdx.a * blockDim.a + threadIdx.a)"),
    "LID(d, a)": ("(int)get_local_id(d)", "(int)threadIdx.a"),
}
# Each with its grid, its block and its arguments.
KERNELS = {
    "tiled": (
        """(GLOBAL const float* a, GLOBAL const float* b, GLOBAL float* c, int n) {
          LOCAL float as[16][16], bs[16][17];
          int x = LID(0, x), y = LID(1, y), row = ID(1, y), column = ID(0, x);
          float sum = 0;
          for (int k = 0; k < n; k += 16) {
            as[y][x] = a[row * n + k + x];
            bs[x][y] = b[(k + y) * n + column];
            BARRIER;
            for (int i = 0; i < 16; ++i) sum += as[y][i] * bs[x][i];
            BARRIER;
          }
          c[row * n + column] = sum;
        }""",
        "8,8",
        "16,16",
        ["n=128", "a=float:n*n", "b=float:n*n", "c=float:n*n"],
    ),
    "vectors": (
        """(GLOBAL const float4* in, GLOBAL float4* out) {
          LOCAL float4 tile[128];
          tile[LID(0, x)] = in[ID(0, x)];
          BARRIER;
          float4 v = tile[127 - LID(0, x)];
          v.x = exp(v.y);
          out[ID(0, x)] = v;
        }""",
        "64",
        "128",
        ["in=float:32768", "out=float:32768"],
    ),
    "histogram": (
        """(GLOBAL const int* in, GLOBAL int* bins) {
          int x = in[3 * ID(0, x)];
          for (int n = 1; n < 8; n *= 2) x += SWAP(x, n);
          if (x % 3 != 0) ADD(&bins[x % 256], 1);
        }""",
        "64",
        "128",
        ["in=int:24576:iota", "bins=int:256"],
    ),
}


def source_of(body, ending):
    head = "#include <hip/hip_runtime.h>\n" if ending == "hip" else "\n"
    macros = "".join(f"#define {word} {meant[ending != 'cl']}\n" for word, meant in WORDS.items())
    return f"{head}{macros}KERNEL void k{body}\n"


def counts(launch):
    return {key: launch[key] for key in ("global", "local", "levels", "dram")}


@pytest.mark.parametrize("machine", ["rtx3080", "mi250x"])
@pytest.mark.parametrize("name", KERNELS)
def test_in_every_language(tmp_path, name, machine):
    body, grid, block, arguments = KERNELS[name]
    launches = []
    for ending in ("cl", "cu", "hip"):
        path = tmp_path / f"k.{ending}"
        path.write_text(source_of(body, ending))
        flags = ["-m", machine, "--grid", grid, "--block", block]
        launches += result("predict", path, *flags, *(f"--arg={x}" for x in arguments))["launches"]
    assert launches[0]["global"]["loads"] > 0
    for other in launches[1:]:
        assert counts(other) == counts(launches[0])
        assert other["time"]["seconds"] == pytest.approx(launches[0]["time"]["seconds"], rel=0.05)


def test_recorded_as_predicted(tmp_path):
    body, grid, block, arguments = KERNELS["tiled"]
    main = """int main() {
      float* a[3];
      for (float*& one : a) cudaMalloc(&one, 4 * 128 * 128);
      k<<<dim3(8, 8), dim3(16, 16)>>>(a[0], a[1], a[2], 128);
    }"""
    recording = record(tmp_path, [build(tmp_path, source_of(body, "cu") + main)])
    (recorded,) = result("report", recording, "--cold")["launches"]
    flags = ["--cold", "--grid", grid, "--block", block, *(f"--arg={x}" for x in arguments)]
    (predicted,) = result("predict", tmp_path / "app.cu", *flags)["launches"]
    assert recorded["global"]["loads"] == 128 * 128 * 2 * 8
    assert [recorded[x] for x in ("global", "local")] == [predicted[x] for x in ("global", "local")]


TEMPLATE = """
    #define WORK 1
    struct Out { float* data; int stride; };
    __constant__ int order[4];
    template <class T, int Work>
    __global__ void __launch_bounds__(256) scale(const T* in, Out out, unsigned n, T a = 1) {
      extern __shared__ float staged[];
      for (int w = 0; w < Work; ++w) {
        unsigned i = (blockIdx.x * Work + w) * blockDim.x + threadIdx.x;
        staged[threadIdx.x] = a * in[i];
        __syncwarp();
        if (i < n) out.data[i * out.stride + order[0]] = staged[threadIdx.x ^ 1];
      }
    }"""
CALL = [
    "--arg=n=4096",
    "--arg=a=0.1",
    "--arg=in=double:n",
    "--arg=out=nullptr,2",
    "--arg=out.data=float:2*n",
]


def test_an_extension_in_capitals_is_cuda_too(tmp_path):
    path = tmp_path / "FILL.CU"
    path.write_text("__global__ void fill(float* out) { out[threadIdx.x] = 1; }")
    flags = ["--grid", "1", "--block", "64", "--arg=out=float:64"]
    (launch,) = result("predict", path, *flags)["launches"]
    assert launch["global"]["store_sectors"] == 64 * 4 // 32


def test_templates_structs_and_shared_memory(tmp_path):
    path = tmp_path / "scale.cu"
    path.write_text(TEMPLATE)
    flags = ["-k", "scale<double, WORK>", "--grid", "n/128/WORK", "--block", "128", *CALL]
    (launch,) = result("predict", path, *flags, "--shared", "128*sizeof(float)")["launches"]
    assert (launch["global"]["load_sectors"], launch["global"]["store_sectors"]) == (1024, 1024)
    assert launch["local"]["loads"] == 4096
    ranked = result("predict", path, *flags, "--shared", "512", "--vary", "WORK=1,2,4")["variants"]
    assert len(ranked) == 3

    def error(*words):
        return run(PERFCAST, "predict", path, *words, check=False).stderr

    assert "give its bytes with --shared" in error(*flags)
    assert "as in -k 'scale<float>'" in error(*flags[2:])
    assert "scal" in error("-k", "scal<int>", *flags[2:])
    assert "--grid and --block go together" in error("--grid", "1")
    too_large = [*flags[:4], "--block", "512", *CALL, "--shared", "2048"]
    said = " ".join(run(PERFCAST, "predict", path, *too_large).stdout.split())
    assert "__launch_bounds__ allow 256" in said


def seconds_of(folder, body, grid, block, *flags):
    (folder / "k.cu").write_text(f"__global__ void k(double* a) {{\n{body}\n}}")
    words = ["-m", "rtx3080", "--grid", grid, "--block", block, "--arg=a=double:1<<20", *flags]
    return result("predict", folder / "k.cu", *words)["launches"][0]["time"]["seconds"]


def test_a_slow_fp64_unit_converts_too(tmp_path):
    """Each SM has 2 lanes for it, and 16 for other conversions."""
    body = """int x = threadIdx.x;
      for (int i = 0; i < 1000; ++i) x = (x * 3) ^ BITS(i + x);
      a[threadIdx.x] = x;"""
    wide = seconds_of(tmp_path, body, 68 * 6, 256, "-DBITS=__double2hiint")
    assert wide == pytest.approx(6 * 256 * 1000 / 2 / 1710e6, rel=0.05)
    assert seconds_of(tmp_path, body, 68 * 6, 256, "-DBITS=__float_as_int") < wide / 4


def test_float_atomics_in_shared_memory_succeed_one_at_a_time(tmp_path):
    body = """__shared__ TYPE sums[1024];
      sums[threadIdx.x] = 0;
      __syncthreads();
      atomicAdd(&sums[threadIdx.x / SHARERS], TYPE(threadIdx.x));
      __syncthreads();
      a[threadIdx.x] = sums[threadIdx.x];"""
    met, spread, whole = (
        seconds_of(tmp_path, body, 1, 1024, f"-DTYPE={kind}", f"-DSHARERS={sharers}")
        for kind, sharers in [("float", 1024), ("float", 1), ("int", 1024)]
    )
    # A round loads and swaps, at 29 cycles each.
    assert 1024 * 58 / 1710e6 < met - spread < 1024 * 116 / 1710e6
    assert whole < met / 10
