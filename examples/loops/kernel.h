// What the loop kernels share: their data, a clock, and a checksum of every bit of a result.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Repeatable values from 0.5 to 1.5.
static void* new_array(size_t count) {
  static uint32_t state = 1;
  double* values = aligned_alloc(64, (count * sizeof(double) + 63) / 64 * 64);
  if (values == NULL) abort();
  for (size_t i = 0; i < count; ++i) {
    state = state * 1664525 + 1013904223;
    values[i] = 0.5 + state / 4294967296.0;
  }
  return values;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void print_checksum(const void* values, size_t count) {
  uint64_t sum = 0;
  for (size_t i = 0; i < count; ++i) {
    uint64_t bits = 0;
    memcpy(&bits, (const double*)values + i, sizeof bits);
    sum = (sum << 7 | sum >> 57) * 31 + bits;
  }
  printf("checksum %016llx\n", (unsigned long long)sum);
}

#define TIMED(call)                                   \
  do {                                                \
    const double start = now();                       \
    call;                                             \
    fprintf(stderr, "seconds %.6f\n", now() - start); \
  } while (0)
