// Gauss and Seidel's nine-point relaxation, in place.
#include "kernel.h"

#ifndef N
#define N 1000
#endif
#define STEPS (N / 8)

static void seidel(double u[N][N]) {
#pragma scop
  for (int t = 0; t < STEPS; t++)
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++)
        u[y][x] = (u[y - 1][x - 1] + u[y - 1][x] + u[y - 1][x + 1] + u[y][x - 1] + u[y][x] +
                   u[y][x + 1] + u[y + 1][x - 1] + u[y + 1][x] + u[y + 1][x + 1]) /
                  9;
#pragma endscop
}

int main(void) {
  void* u = new_array(N * N);
  TIMED(seidel(u));
  print_checksum(u, N * N);
  return 0;
}
