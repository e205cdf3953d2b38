// The weights are 1, 2, 3 and so on, in the order of the taps.
kernel void convolve_2d(global const float* a, global float* b, int n) {
  const int j = get_global_id(0), i = get_global_id(1);
  if (i < 1 || i >= n - 1 || j < 1 || j >= n - 1) return;
  float sum = 0, weight = 0;
  for (int di = -1; di <= 1; ++di)
    for (int dj = -1; dj <= 1; ++dj) sum += ++weight * a[(i + di) * n + j + dj];
  b[i * n + j] = sum;
}

// One plane, i, of a cube.
kernel void convolve_3d(global const float* a, global float* b, int i, int n) {
  const int k = get_global_id(0), j = get_global_id(1);
  if (j < 1 || j >= n - 1 || k < 1 || k >= n - 1) return;
  float sum = 0, weight = 0;
  for (int di = -1; di <= 1; ++di)
    for (int dj = -1; dj <= 1; ++dj)
      for (int dk = -1; dk <= 1; ++dk) sum += ++weight * a[((i + di) * n + j + dj) * n + k + dk];
  b[(i * n + j) * n + k] = sum;
}
