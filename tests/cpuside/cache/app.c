/* Instrumented by hand: `app SCENE [ARGUMENT]`. $MORE_TABLE adds keys to the table of sites, and
 * $NARROW makes it narrow. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cpuside/cache/sites.h"

static const char* argument;
static double global[4096];
static volatile double sink;

static double* array(size_t count) { return PFC_ALLOC(allocate, calloc(count, sizeof(double))); }

static void store(double* c, int count) {
  for (int i = 0; i < count; ++i) PFC_STORE(store_c, c[i]) = i;
}

static void load(const double* a, int count) {
  for (int i = 0; i < count; ++i) sink = PFC_LOAD(load_a, a[i]);
}

static void load_randomly(const double* a, int size, long count) {
  uint64_t state = 1;
  double sum = 0;
  for (long i = 0; i < count; ++i) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    sum += PFC_LOAD(load_a, a[(state >> 32) * size >> 32]);
  }
  sink = sum;
}

__attribute__((constructor(101))) static void on_load(void) {
  static char table[8192];
  const char* more = getenv("MORE_TABLE");
  if (getenv("OUTSIDE_MAIN")) store(global, 10);
  snprintf(table, sizeof table, "{%s%s}", more ? more : "", SITES);
  perfcast_unit(PFC_UNIT, getenv("NARROW") != NULL, table);
}

__attribute__((destructor(101))) static void on_unload(void) {
  if (getenv("OUTSIDE_MAIN")) load(global, 20);
}

static void nothing(void) {}

/* Makes the accesses that a file lists as pairs of words: an offset, then the site and the size.
 * Site 4095 is a barrier. The first access is to offset zero. */
static void play(void) {
  FILE* file = fopen(argument, "rb");
  char* memory = mmap(NULL, 1 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (uint64_t pair[2]; fread(pair, sizeof pair, 1, file) == 1;) {
    if (pair[1] >> 12 == 4095) {
      perfcast_barrier();
    } else {
      perfcast_note(PFC_SITE(pair[1] >> 12), memory + pair[0], pair[1] & 4095);
    }
  }
  fclose(file);
}

static void multiply(void) {
  const int n = (int)strtol(argument, NULL, 10);
  double *a = array(n * n), *b = array(n * n), *c = array(n * n);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      double sum = 0;
      for (int k = 0; k < n; ++k)
        sum += PFC_LOAD(load_a, a[i * n + k]) * PFC_LOAD(load_b, b[k * n + j]);
      PFC_STORE(store_c, c[i * n + j]) = sum;
    }
  }
}

static void filter(void) {
  const int taps = (int)strtol(argument, NULL, 10), n = 1000;
  double *a = array(n * n + taps), *b = array(taps), *c = array(n * n);
  for (int i = 0; i < n; ++i) {
    for (int j = 1; j < n - 1; ++j) {
      double sum = 0;
      for (int k = 0; k < taps; ++k)
        sum += PFC_LOAD(load_a, a[i * n + j + k]) * PFC_LOAD(load_b, b[k]);
      PFC_STORE(store_c, c[i * n + j]) = sum;
    }
  }
}

static void triangle(void) {
  const int n = (int)strtol(argument, NULL, 10);
  double *a = array(n * n), *c = array(n * n);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < i; ++j) {
      for (int k = 0; k < j; ++k) {
        const double factor = PFC_LOAD(load_a, a[k * n + j]);
        PFC_UPDATE(update_c, c[i * n + j]) -= factor;
      }
    }
  }
}

static void scatter(void) { load_randomly(array(1 << 16), 1 << 16, strtol(argument, NULL, 10)); }

static void ranges(void) {
  char* to = aligned_alloc(4096, 1 << 20);
  perfcast_memset(to + 5, 1, 10000, PFC_SITE(store_c));
  perfcast_memcpy(to + 20001, to + 7, 100, PFC_SITE(copy_to));
  perfcast_memmove(to, to, 0, PFC_SITE(copy_to));
  perfcast_note(PFC_SITE(load_a), to, 5000);
  if (to[20100] != 1) abort();
}

/* Many small blocks from two sites, which take over each other's memory. */
static void small_blocks(void) {
  for (long round = strtol(argument, NULL, 10) / 1000; round > 0; --round) {
    double* blocks[1000];
    for (int i = 0; i < 1000; ++i) {
      if ((i + round) % 2 == 0) {
        store(blocks[i] = PFC_ALLOC(allocate, malloc(24)), 3);
      } else {
        blocks[i] = malloc(16);
        (void)PFC_AT(load_a, 0, 0, blocks[i]);
      }
    }
    for (int i = 0; i < 1000; ++i) free(blocks[i]);
  }
}

static __thread double own[16];

static void* touch_everything(void* unused) {
  _Alignas(64) double aligned[16];
  double plain[3];
  double *small = array(10), *large = array(1 << 17);
  store(aligned, 16);
  store(plain, 3);
  store(own, 16);
  store(global, 16);
  store(small, 10);
  store(large, 100);
  free(small);
  return unused;
}

static void run_threads(void* (*start)(void*), long count) {
  pthread_t threads[8];
  for (long i = 0; i < count; ++i) {
    pthread_create(&threads[i], NULL, start, global + 100 * (i + 1));
    load(global, 1);
    if (i % 2 == 1) usleep(2000);
  }
  for (long i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

static void everywhere(void) {
  touch_everything(NULL);
  store(mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1000);
  sink = PFC_LOAD(load_b, argument[0]);
  run_threads(touch_everything, 4);
}

static pthread_barrier_t barrier;

static void* work(void* share) {
  store(global, (double*)share - global);
  pthread_barrier_wait(&barrier);
  load(global, 5);
  return NULL;
}

static void* idle(void* unused) {
  pause();
  return unused;
}

static void threads(void) {
  pthread_t helper;
  pthread_create(&helper, NULL, idle, NULL);
  pthread_barrier_init(&barrier, NULL, 3);
  for (int round = 0; round < 2; ++round) {
    store(global, 7);
    run_threads(work, 3);
  }
  store(global, 9);
}

static void* endless(void* unused) {
  for (;;) load(global, 4096);
  return unused;
}

static void running(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, endless, NULL);
  usleep(50000);
}

static void one_region(void) {
  perfcast_fork();
#pragma omp parallel num_threads(3)
  {
#pragma omp for schedule(static)
    for (int i = 0; i < 30; ++i) PFC_STORE(store_c, global[i]) = i;
    perfcast_barrier();
    load(global, 2);
  }
  perfcast_join();
}

static void regions(void) {
  for (int round = (int)strtol(argument, NULL, 10); round > 0; --round) {
    load(global, 1);
    one_region();
  }
}

static void traced(int count) {
  PFC_TRACE_SCOPE;
  store(global, count);
}

static void narrow(void) {
  for (int i = 0; i < 1000; ++i) {
    load(global, 3 * i);
    traced(i);
  }
  one_region();
  {
    PFC_TRACE_SCOPE;
    traced(1);
    one_region();
    pthread_barrier_init(&barrier, NULL, 1);
    run_threads(work, 1);
  }
  one_region();
  run_threads(work, 1);
}

static void children(void) {
  store(global, 100);
  if (fork() == 0) {
    load(global, 3000);
    _exit(0);
  }
  wait(NULL);
  if (fork() == 0) execl("/bin/true", "true", NULL);
  wait(NULL);
  store(global, 11);
}

static void crash(void) {
  const struct rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  load_randomly(global, 4096, 1000000);
  if (strcmp(argument, "exec") == 0) execl("/bin/true", "true", NULL);
  abort();
}

static void full_disk(void) {
  const struct rlimit limit = {300000, 300000};
  setrlimit(RLIMIT_FSIZE, &limit);
  for (int fd = 3; fd < 100; ++fd) close(fd);
  errno = EDOM;
  load_randomly(global, 4096, 1000000);
  printf("errno %s\n", *(volatile int*)&errno == EDOM ? "kept" : "changed");
}

static void library(void) {
  store(global, 1);
  for (int round = 0; round < 2; ++round) {
    void* handle = dlopen(argument, RTLD_NOW);
    ((void (*)(void))dlsym(handle, "fill"))();
    dlclose(handle);
  }
}

static void on_alarm(int number) { store(global, 100 * number); }

static void signals(void) {
  const struct itimerval often = {{0, 200}, {0, 200}}, never = {{0, 0}, {0, 0}};
  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &often, NULL);
  for (int i = 0; i < 2000; ++i) {
    double* a = array(i * 10 + 1000);
    load_randomly(a, 1000, 1000);
    free(a);
  }
  setitimer(ITIMER_REAL, &never, NULL);
}

static void heap(void) {
  double* a = array(100);
  load_randomly(a, 100, 100000);
  printf("%zu %zu\n", (size_t)a % 4096, mallinfo2().uordblks);
}

#define SCENE(name) \
  if (strcmp(argv[1], #name) == 0) return name(), 0

int main(int argc, char** argv) {
  argument = argc > 2 ? argv[2] : "";
  SCENE(nothing);
  SCENE(play);
  SCENE(multiply);
  SCENE(filter);
  SCENE(triangle);
  SCENE(scatter);
  SCENE(ranges);
  SCENE(small_blocks);
  SCENE(everywhere);
  SCENE(threads);
  SCENE(running);
  SCENE(regions);
  SCENE(narrow);
  SCENE(children);
  SCENE(crash);
  SCENE(full_disk);
  SCENE(library);
  SCENE(signals);
  SCENE(heap);
  return 2;
}
