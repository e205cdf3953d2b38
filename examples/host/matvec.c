// A square matrix of SIZE times a vector, 30 times.
#include "suite.h"

enum { sweeps = 30 };

KERNEL void kernel(long n, double* y, double a[n][n], const double* x) {
  for (long i = 0; i < n; i++) {
    double sum = 0;
    for (long j = 0; j < n; j++) sum += a[i][j] * x[j];
    y[i] += sum;
  }
}

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 1800, 1 << 15);
  double(*a)[n] = present(malloc(n * sizeof *a));
  double* x = present(malloc(n * sizeof(double)));
  double* y = present(calloc(n, sizeof(double)));
  for (long i = 0; i < n; i++) {
    x[i] = 2;
    for (long j = 0; j < n; j++) a[i][j] = i + j;
  }
  for (int sweep = 0; sweep < sweeps; sweep++) kernel(n, y, a, x);
  long wrong = 0;
  for (long i = 0; i < n; i++) wrong += y[i] != sweeps * (2 * i * n + n * (n - 1));
  return verdict(wrong);
}
