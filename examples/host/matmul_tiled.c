// The product with a tile of b at a time, which stays in L1.
#include "matmul.h"

enum { tile = 48 };

void kernel(long n, double c[n][n], double a[n][n], double b[n][n]) {
  for (long top = 0; top < n; top += tile) {
    const long bottom = top + tile < n ? top + tile : n;
    for (long left = 0; left < n; left += tile) {
      const long right = left + tile < n ? left + tile : n;
      for (long i = 0; i < n; i++)
        for (long k = top; k < bottom; k++)
          for (long j = left; j < right; j++) c[i][j] += a[i][k] * b[k][j];
    }
  }
}
