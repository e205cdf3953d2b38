// A five-point stencil on a square of SIZE, for 40 steps. A plane is its fixed point.
#include "suite.h"

KERNEL void kernel(long n, double to[n][n], double from[n][n]) {
  for (long i = 1; i < n - 1; i++)
    for (long j = 1; j < n - 1; j++)
      to[i][j] =
          (from[i - 1][j] + from[i][j - 1] + 4 * from[i][j] + from[i][j + 1] + from[i + 1][j]) / 8;
}

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 1000, 1 << 15);
  double(*a)[n] = present(malloc(n * sizeof *a));
  double(*b)[n] = present(malloc(n * sizeof *b));
  for (long i = 0; i < n; i++) {
    for (long j = 0; j < n; j++) {
      a[i][j] = i + 2 * j;
      b[i][j] = i == 0 || j == 0 || i == n - 1 || j == n - 1 ? i + 2 * j : -1;
    }
  }
  for (int step = 0; step < 20; step++) kernel(n, b, a), kernel(n, a, b);
  long wrong = 0;
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) wrong += a[i][j] != i + 2 * j || b[i][j] != i + 2 * j;
  return verdict(wrong);
}
