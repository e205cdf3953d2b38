// A seven-point stencil on a cube of SIZE, 10 times.
#include "suite.h"

KERNEL void kernel(long n, double to[n][n][n], double u[n][n][n]) {
  for (long i = 1; i < n - 1; i++)
    for (long j = 1; j < n - 1; j++)
      for (long k = 1; k < n - 1; k++)
        to[i][j][k] = u[i - 1][j][k] + u[i][j - 1][k] + u[i][j][k - 1] - 6 * u[i][j][k] +
                      u[i][j][k + 1] + u[i][j + 1][k] + u[i + 1][j][k];
}

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 150, 1000);
  double(*u)[n][n] = present(malloc(n * sizeof *u));
  double(*to)[n][n] = present(calloc(n, sizeof *to));
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++) u[i][j][k] = i * i + 2 * j * j + 3 * k * k;
  for (int step = 0; step < 10; step++) kernel(n, to, u);
  long wrong = 0;
  for (long i = 1; i < n - 1; i++)
    for (long j = 1; j < n - 1; j++)
      for (long k = 1; k < n - 1; k++) wrong += to[i][j][k] != 2 + 4 + 6;
  return verdict(wrong);
}
