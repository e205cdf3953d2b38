// The program around each matrix product: c += a b, all square, of SIZE.
#pragma once

#include "suite.h"

KERNEL void kernel(long n, double c[n][n], double a[n][n], double b[n][n]);

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 450, 1 << 13);
  double(*a)[n] = present(malloc(n * sizeof *a));
  double(*b)[n] = present(malloc(n * sizeof *b));
  double(*c)[n] = present(calloc(n, sizeof *c));
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) a[i][j] = i + j, b[i][j] = i - j;
  kernel(n, c, a, b);
  const long sum = n * (n - 1) / 2;
  const long squares = sum * (2 * n - 1) / 3;
  long wrong = 0;
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) wrong += c[i][j] != squares + (i - j) * sum - n * i * j;
  return verdict(wrong);
}
