// Streaming: three vectors of SIZE, swept 40 times.
#include "suite.h"

enum { sweeps = 40 };

KERNEL void kernel(long n, double scale, double* a, const double* b, const double* c) {
  for (long i = 0; i < n; i++) a[i] = b[i] + scale * c[i];
}

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 2000000, 1L << 30);
  double* a = present(malloc(n * sizeof(double)));
  double* b = present(malloc(n * sizeof(double)));
  double* c = present(malloc(n * sizeof(double)));
  for (long i = 0; i < n; i++) b[i] = i % 7, c[i] = i % 5;
  for (int sweep = 1; sweep <= sweeps; sweep++) kernel(n, sweep, a, b, c);
  long wrong = 0;
  for (long i = 0; i < n; i++) wrong += a[i] != i % 7 + sweeps * (i % 5);
  return verdict(wrong);
}
