// A square of SIZE, transposed 21 times. One side always walks down a column.
#include "suite.h"

KERNEL void kernel(long n, double to[n][n], double from[n][n]) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) to[j][i] = from[i][j];
}

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 1500, 1 << 15);
  double(*a)[n] = present(malloc(n * sizeof *a));
  double(*b)[n] = present(malloc(n * sizeof *b));
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) a[i][j] = i * n + j;
  kernel(n, b, a);
  for (int step = 0; step < 10; step++) kernel(n, a, b), kernel(n, b, a);
  long wrong = 0;
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) wrong += b[i][j] != j * n + i;
  return verdict(wrong);
}
