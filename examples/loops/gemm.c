// c = alpha * a * b + beta * c
#include "kernel.h"

#ifndef N
#define N 1000
#endif
#define COLUMNS (N * 11 / 10)
#define INNER (N * 12 / 10)

static void gemm(double alpha, double beta, double c[N][COLUMNS], double a[N][INNER],
                 double b[INNER][COLUMNS]) {
#pragma scop
  for (int row = 0; row < N; row++) {
    for (int col = 0; col < COLUMNS; col++) c[row][col] *= beta;
    for (int k = 0; k < INNER; k++)
      for (int col = 0; col < COLUMNS; col++) c[row][col] += alpha * a[row][k] * b[k][col];
  }
#pragma endscop
}

int main(void) {
  void* a = new_array(N * INNER);
  void* b = new_array(INNER * COLUMNS);
  void* c = new_array(N * COLUMNS);
  TIMED(gemm(1.5, 1.25, c, a, b));
  print_checksum(c, N * COLUMNS);
  return 0;
}
