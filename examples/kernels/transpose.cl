// Neighbouring work-items read neighbouring elements, but write a whole row apart.
kernel void transpose_naive(global const float* in, global float* out, int n) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < n && y < n) out[x * n + y] = in[y * n + x];
}

// A 32x8 group turns its tile in local memory, so it writes runs of eight elements: whole sectors.
// Rows of 36 put the 8x4 elements that a warp reads into 32 different banks.
kernel void transpose_tiled(global const float* in, global float* out, int n) {
  local float tile[8][36];
  const int left = get_group_id(0) * 32, top = get_group_id(1) * 8;
  int x = get_local_id(0), y = get_local_id(1);
  if (left + x < n && top + y < n) tile[y][x] = in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  const int lane = y * 32 + x;
  x = lane / 8, y = lane % 8;
  if (left + x < n && top + y < n) out[(left + x) * n + top + y] = tile[y][x];
}
