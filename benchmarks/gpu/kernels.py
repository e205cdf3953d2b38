"""Unlike kernels of our own, for the benchmarks of first reports and of sampling."""

from benchmarks.harness import Buffer, Launch

SOURCES = {
    "gemm": """
kernel void gemm(global const float* a, global const float* b, global float* c, int n) {
  int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}""",
    "tiled_gemm": """
kernel void tiled_gemm(global const float* a, global const float* b, global float* c, int n) {
  local float left[16][16], right[16][16];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int first = 0; first < n; first += 16) {
    left[y][x] = a[row * n + first + x];
    right[y][x] = b[(first + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}""",
    "transpose": """
kernel void transpose(global const float* in, global float* out, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  out[x * n + y] = in[y * n + x];
}""",
    "tiled_transpose": """
kernel void tiled_transpose(global const float* in, global float* out, int n) {
  local float tile[16][17];
  int x = get_local_id(0), y = get_local_id(1);
  int left = get_group_id(0) * 16, top = get_group_id(1) * 16;
  tile[y][x] = in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * n + top + x] = tile[x][y];
}""",
    "stencil": """
kernel void stencil(global const float* in, global float* out, int n) {
  int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}""",
    "stencil_3d": """
kernel void stencil_3d(global const float* in, global float* out, int n) {
  int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), i = (z * n + y) * n + x;
  if (min(x, min(y, z)) > 0 && max(x, max(y, z)) < n - 1)
    out[i] = in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n];
}""",
    "matvec": """
kernel void matvec(global const float* a, global const float* x, global float* y, int n) {
  int row = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * x[k];
  y[row] = sum;
}""",
    "gather": """
kernel void gather(global const int* index, global const float* in, global float* out) {
  out[get_global_id(0)] = in[index[get_global_id(0)]];
}""",
    "saxpy": """
kernel void saxpy(global const float* x, global float* y, float a) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
}""",
    "reduce": """
kernel void reduce(global const float* in, global float* out) {
  local float sums[256];
  int lane = get_local_id(0);
  sums[lane] = in[get_global_id(0)];
  for (int step = 128; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < step) sums[lane] += sums[lane + step];
  }
  if (lane == 0) out[get_group_id(0)] = sums[0];
}""",
    "histogram": """
kernel void histogram(global const int* in, global int* bins) {
  atomic_inc(&bins[in[get_global_id(0)]]);
}""",
    "ragged_rows": """
kernel void ragged_rows(global const int* lengths, global const float* in, global float* out) {
  int row = get_global_id(0), rows = get_global_size(0);
  float sum = 0;
  for (int k = 0; k < lengths[row]; ++k) sum += in[k * rows + row];
  out[row] = sum;
}""",
}


def square(kernel: str, n: int, buffers: int = 2) -> Launch:
    return Launch(kernel, [n, n], [16, 16], [*[Buffer(n * n)] * buffers, n])


def matvec(n: int) -> Launch:
    return Launch("matvec", [n], [64], [Buffer(n * n), Buffer(n), Buffer(n), n])


def gather(n: int) -> Launch:
    return Launch("gather", [n], [256], [Buffer(n, "int32", n), Buffer(n), Buffer(n)])
