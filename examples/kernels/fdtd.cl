// One time step of Maxwell's equations on a 2-D Yee grid, driven along the first row.

kernel void fdtd_ey(global const float* source, global float* ey, global const float* hz, int t,
                    int n) {
  const int x = get_global_id(0), y = get_global_id(1), cell = y * n + x;
  if (x >= n || y >= n) return;
  ey[cell] = y == 0 ? source[t] : ey[cell] - 0.5f * (hz[cell] - hz[cell - n]);
}

kernel void fdtd_ex(global float* ex, global const float* hz, int n) {
  const int x = get_global_id(0), y = get_global_id(1), cell = y * n + x;
  if (x > 0 && x < n && y < n) ex[cell] -= 0.5f * (hz[cell] - hz[cell - 1]);
}

kernel void fdtd_hz(global const float* ex, global const float* ey, global float* hz, int n) {
  const int x = get_global_id(0), y = get_global_id(1), cell = y * n + x;
  if (x < n - 1 && y < n - 1) hz[cell] -= 0.7f * (ex[cell + 1] - ex[cell] + ey[cell + n] - ey[cell]);
}
