// The lower triangle of c = alpha * (a * b' + b * a') + beta * c
#include "kernel.h"

#ifndef N
#define N 1200
#endif
#define INNER (N * 5 / 6)

static void syr2k(double alpha, double beta, double c[N][N], double a[N][INNER],
                  double b[N][INNER]) {
#pragma scop
  for (int row = 0; row < N; row++) {
    for (int col = 0; col <= row; col++) c[row][col] *= beta;
    for (int k = 0; k < INNER; k++)
      for (int col = 0; col <= row; col++)
        c[row][col] += a[col][k] * alpha * b[row][k] + b[col][k] * alpha * a[row][k];
  }
#pragma endscop
}

int main(void) {
  void* a = new_array(N * INNER);
  void* b = new_array(N * INNER);
  void* c = new_array(N * N);
  TIMED(syr2k(1.5, 1.25, c, a, b));
  print_checksum(c, N * N);
  return 0;
}
