// SIZE reads at random places in a table of SIZE, 100 times.
#include "suite.h"

enum { sweeps = 100 };

KERNEL double kernel(long n, const double* table, const int* where) {
  double sum = 0;
  for (long i = 0; i < n; i++) sum += table[where[i]];
  return sum;
}

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 300000, 1L << 30);
  double* table = present(malloc(n * sizeof(double)));
  int* where = present(malloc(n * sizeof(int)));
  unsigned long long state = 1;
  long expected = 0;
  for (long i = 0; i < n; i++) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    const int place = (state >> 33) % n;
    table[i] = i % 100;
    where[i] = place;
    expected += place % 100;
  }
  long wrong = 0;
  for (int sweep = 0; sweep < sweeps; sweep++) {
    // The store keeps a compiler from calling the kernel only once.
    table[where[0]] = where[0] % 100;
    wrong += kernel(n, table, where) != expected;
  }
  return verdict(wrong);
}
