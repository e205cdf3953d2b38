// LU decomposition in place, row by row and without pivoting.
#include "kernel.h"

#ifndef N
#define N 1000
#endif

static void lu(double a[N][N]) {
#pragma scop
  for (int row = 0; row < N; row++) {
    for (int col = 0; col < row; col++) {
      for (int k = 0; k < col; k++) a[row][col] -= a[row][k] * a[k][col];
      a[row][col] /= a[col][col];
    }
    for (int col = row; col < N; col++)
      for (int k = 0; k < row; k++) a[row][col] -= a[row][k] * a[k][col];
  }
#pragma endscop
}

int main(void) {
  void* a = new_array(N * N);
  for (int i = 0; i < N; i++) ((double*)a)[i * N + i] += 2 * N;
  TIMED(lu(a));
  print_checksum(a, N * N);
  return 0;
}
