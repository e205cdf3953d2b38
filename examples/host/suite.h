// What the CPU kernels share. Each is one program, `NAME [SIZE]`, whose work is in the function
// `kernel`, and which checks its result against a formula. All values are small whole numbers, so
// any order of summing gives the same result.
#pragma once

#include <stdio.h>
#include <stdlib.h>

// Kept whole and under its own name, so that a profiler can find it.
#define KERNEL __attribute__((noinline))

static inline long size_from(int argc, char** argv, long usual, long most) {
  char* end = "";
  const long size = argc > 1 ? strtol(argv[1], &end, 10) : usual;
  if (argc > 2 || *end != '\0' || size < 4 || size > most) {
    fprintf(stderr, "usage: %s [SIZE]\nSIZE is from 4 to %ld; the default is %ld.\n", argv[0], most,
            usual);
    exit(2);
  }
  return size;
}

static inline void* present(void* block) {
  if (block == NULL) {
    fputs("out of memory; give a smaller size\n", stderr);
    exit(1);
  }
  return block;
}

static inline int verdict(long wrong) {
  if (wrong == 0) return puts("ok") < 0;
  fprintf(stderr, "%ld values are wrong\n", wrong);
  return 1;
}
