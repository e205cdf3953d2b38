// A matrix times one vector, and its transpose times another.
#include "kernel.h"

#ifndef N
#define N 6000
#endif

static void mvt(double a[N][N], double p[N], double q[N], double x[N], double y[N]) {
#pragma scop
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) x[i] += a[i][j] * p[j];
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) y[i] += a[j][i] * q[j];
#pragma endscop
}

int main(void) {
  void* a = new_array(N * N);
  void* p = new_array(N);
  void* q = new_array(N);
  void* x = new_array(N);
  void* y = new_array(N);
  TIMED(mvt(a, p, q, x, y));
  print_checksum(x, N);
  print_checksum(y, N);
  return 0;
}
