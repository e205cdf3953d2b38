/* A rewritten library, whose sites are those of the app: a header that both include. */
#define PFC_UNIT 8
#include "tests/cpuside/cache/sites.h"

static int data[100];

__attribute__((constructor)) static void on_load(void) {
  perfcast_unit(PFC_UNIT, 0, "{" SITES "}");
}

void fill(void) {
  for (int i = 0; i < 100; ++i) PFC_STORE(store_c, data[i]) = i;
}
