// The product with its inner loops swapped, so that every access goes along a row.
#include "matmul.h"

void kernel(long n, double c[n][n], double a[n][n], double b[n][n]) {
  for (long i = 0; i < n; i++)
    for (long k = 0; k < n; k++)
      for (long j = 0; j < n; j++) c[i][j] += a[i][k] * b[k][j];
}
