// SIZE structs, of which each of 100 steps uses two fields.
#include "suite.h"

enum { steps = 100 };

struct particle {
  double x, vx, y, vy, z, vz, mass, charge;
};

KERNEL void kernel(long n, struct particle* p) {
  for (long i = 0; i < n; i++) p[i].x += p[i].vx;
}

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 400000, 1L << 27);
  struct particle* p = present(calloc(n, sizeof *p));
  for (long i = 0; i < n; i++) p[i].vx = i % 9;
  for (int step = 0; step < steps; step++) kernel(n, p);
  long wrong = 0;
  for (long i = 0; i < n; i++) wrong += p[i].x != steps * (i % 9);
  return verdict(wrong);
}
