// Jacobi's five-point relaxation, back and forth between two grids.
#include "kernel.h"

#ifndef N
#define N 1300
#endif
#define STEPS (N * 5 / 13)

static void jacobi(double u[N][N], double v[N][N]) {
#pragma scop
  for (int t = 0; t < STEPS; t++) {
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++)
        v[y][x] = 0.2 * (u[y][x] + u[y][x - 1] + u[y][x + 1] + u[y + 1][x] + u[y - 1][x]);
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++)
        u[y][x] = 0.2 * (v[y][x] + v[y][x - 1] + v[y][x + 1] + v[y + 1][x] + v[y - 1][x]);
  }
#pragma endscop
}

int main(void) {
  void* u = new_array(N * N);
  void* v = new_array(N * N);
  TIMED(jacobi(u, v));
  print_checksum(u, N * N);
  return 0;
}
