// The tutorial's replacement for transpose_naive, for work-groups of 32x32.
#ifndef ROW
#define ROW 32
#endif

kernel void transpose_naive(global const float* in, global float* out, int n) {
  local float tile[32][ROW];
  const int x = get_local_id(0), y = get_local_id(1);
  const int left = get_group_id(0) * 32, top = get_group_id(1) * 32;
  tile[y][x] = in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * n + top + x] = tile[x][y];
}
