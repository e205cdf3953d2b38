// The kernels of gpu-counters.csv, written from the indexing that its rows describe. Like the
// measured ones, they have no `restrict`.

#define gx ((int)get_global_id(0))
#define gy ((int)get_global_id(1))
#define tx ((int)get_local_id(0))
#define ty ((int)get_local_id(1))
#define bx ((int)get_group_id(0))
#define by ((int)get_group_id(1))
typedef global float* floats;
typedef global double* doubles;

// GTX 570

kernel void convolution(floats a, floats b, int n) {
  if (gy < 1 || gy >= n - 1 || gx < 1 || gx >= n - 1) return;
  float sum = 0, weight = 1;
  for (int di = -1; di <= 1; ++di)
    for (int dj = -1; dj <= 1; ++dj) sum += ++weight * a[(gy + di) * n + gx + dj];
  b[gy * n + gx] = sum;
}

kernel void atax(floats a, floats x, floats tmp, int n) {
  for (int j = 0; j < n; ++j) tmp[gx] += a[gx * n + j] * x[j];
}

kernel void corr_mean(floats data, floats mean, int n) {
  const int j = gx + 1;
  mean[j] = 0;
  for (int i = 1; i <= n; ++i) mean[j] += data[i * (n + 1) + j];
  mean[j] /= 3;
}

kernel void corr_reduce(floats data, floats mean, floats deviation, int n) {
  const int j = gx + 1, i = gy + 1;
  data[i * (n + 1) + j] -= mean[j];
  data[i * (n + 1) + j] /= 3 * deviation[j];
}

kernel void corr(floats data, floats sym, int n) {
  const int j1 = gx + 1;
  if (j1 >= n) return;
  sym[j1 * (n + 1) + j1] = 1;
  for (int j2 = j1 + 1; j2 <= n; ++j2) {
    floats sum = sym + j1 * (n + 1) + j2;
    *sum = 0;
    for (int i = 1; i <= n; ++i) *sum += data[i * (n + 1) + j1] * data[i * (n + 1) + j2];
    sym[j2 * (n + 1) + j1] = *sum;
  }
}

kernel void fdtd_step1(floats fict, floats ey, floats hz, int n) {
  if (gy == 0)
    ey[gx] = fict[0];
  else
    ey[gy * n + gx] = ey[gy * n + gx] - 0.5f * (hz[gy * n + gx] - hz[(gy - 1) * n + gx]);
}

kernel void fdtd_step2(floats ex, floats hz, int n) {
  if (gx == 0) return;
  ex[gy * (n + 1) + gx] = ex[gy * (n + 1) + gx] - 0.5f * (hz[gy * n + gx] - hz[gy * n + gx - 1]);
}

kernel void gemm(floats a, floats b, floats c, int n) {
  c[gy * n + gx] *= 3;
  for (int k = 0; k < n; ++k) c[gy * n + gx] += 5 * a[gy * n + k] * b[k * n + gx];
}

kernel void syrk(floats a, floats c, int n) {
  c[gy * n + gx] *= 3;
  for (int k = 0; k < n; ++k) c[gy * n + gx] += 5 * a[gy * n + k] * a[gx * n + k];
}

kernel void chase(global const long* next, global long* out) {
  long i = 0;
  for (int step = 0; step < 4096; ++step) i = next[i];
  *out = i;
}

// GTX 480 and TITAN X

kernel void matmul(floats a, floats b, floats c, int n, int p) {
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[gy * n + k] * b[k * p + gx];
  c[gy * p + gx] = sum;
}

kernel void transpose(floats in, floats out, int n) { out[gx * n + gy] = in[gy * n + gx]; }

kernel void stencil(floats a, floats next, int nx, int ny) {
  const int i = gx + 1, centre = i + nx * (gy + 1 + ny * ((int)get_global_id(2) + 1));
  if (i >= nx - 1) return;
  const float around = a[centre + nx * ny] + a[centre - nx * ny] + a[centre + nx] + a[centre - nx] +
                       a[centre + 1] + a[centre - 1];
  next[centre] = around * 0.1f - a[centre] * 0.6f;
}

kernel void transpose_tiled(floats in, floats out, int n) {
  local float tile[16][16];
  tile[ty][tx] = in[gx + gy * n];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[by * 16 + tx + (bx * 16 + ty) * n] = tile[tx][ty];
}

kernel void add_float(floats a, floats b, floats c, int n) {
  if (gx < n) c[gx] = a[gx] + b[gx];
}

kernel void add_double(doubles a, doubles b, doubles c, int n) {
  if (gx < n) c[gx] = a[gx] + b[gx];
}

// RTX 3070

kernel void gather_transpose(doubles a, doubles c, int n) { c[gy * n + gx] = a[gx * n + gy]; }

kernel void tile_transpose(doubles a, doubles c, local double* tile, int pitch, int n) {
  tile[tx * pitch + ty] = a[gy * n + gx];
  barrier(CLK_LOCAL_MEM_FENCE);
  c[(bx * 32 + ty) * n + by * 32 + tx] = tile[ty * pitch + tx];
}

kernel void sums(floats a, floats out, int lane_stride, int step, int n) {
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += a[gx * lane_stride + i * step];
  out[gx] = sum;
}
