// Two matrix products in a row: d = alpha * a * b * c + beta * d
#include "kernel.h"

#ifndef N
#define N 800
#endif
#define P (N * 11 / 8)
#define Q (N * 9 / 8)
#define R (N * 12 / 8)

static void two_products(double alpha, double beta, double a[N][P], double b[P][Q], double ab[N][Q],
                         double c[Q][R], double d[N][R]) {
#pragma scop
  for (int row = 0; row < N; row++)
    for (int col = 0; col < Q; col++) {
      ab[row][col] = 0;
      for (int k = 0; k < P; k++) ab[row][col] += alpha * a[row][k] * b[k][col];
    }
  for (int row = 0; row < N; row++)
    for (int col = 0; col < R; col++) {
      d[row][col] *= beta;
      for (int k = 0; k < Q; k++) d[row][col] += ab[row][k] * c[k][col];
    }
#pragma endscop
}

int main(void) {
  void* a = new_array(N * P);
  void* b = new_array(P * Q);
  void* ab = new_array(N * Q);
  void* c = new_array(Q * R);
  void* d = new_array(N * R);
  TIMED(two_products(1.5, 1.25, a, b, ab, c, d));
  print_checksum(d, N * R);
  return 0;
}
