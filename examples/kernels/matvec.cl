// The lanes of a warp read 32 different rows.
kernel void matvec_item_per_row(global const float* a, global const float* x, global float* y,
                                int n) {
  const int row = get_global_id(0);
  if (row >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * x[k];
  y[row] = sum;
}

// 64 work-items share a row, and add their sums up in local memory.
kernel void matvec_group_per_row(global const float* a, global const float* x, global float* y,
                                 int n) {
  local float sums[64];
  const int row = get_group_id(0), lane = get_local_id(0);
  float sum = 0;
  for (int k = lane; k < n; k += 64) sum += a[row * n + k] * x[k];
  sums[lane] = sum;
  for (int width = 32; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < width) sums[lane] += sums[lane + width];
  }
  if (lane == 0) y[row] = sums[0];
}
