// One step of diffusion with seven points, inside a cube of side n.
kernel void stencil(global const float* in, global float* out, int n) {
  const int x = get_global_id(0) + 1, y = get_global_id(1) + 1, z = get_global_id(2) + 1;
  if (x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  const int i = (z * n + y) * n + x;
  float around = in[i - 1] + in[i + 1];
  around += in[i - n] + in[i + n];
  around += in[i - n * n] + in[i + n * n];
  out[i] = 0.4f * in[i] + 0.1f * around;
}
