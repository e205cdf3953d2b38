/* The user's compiler builds this, so it needs nothing but libc. */
#define _GNU_SOURCE
#include "tune_clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { most_notes = 256 };
static const long long enough = 2000000000;

static long long last_call;
static long long limit;
static long long data;
static pid_t process;
static pid_t parent;
static int processors;

static atomic_llong began; /* 0 outside the nest */
static atomic_llong total;
static atomic_flag ending = ATOMIC_FLAG_INIT;
static long long calls;
static long long heaviest_call;
static long long heaviest_time = -1;

static int noted;
static int notes;
static long current[most_notes];
static long first[most_notes];
static long typical[most_notes];
static long least[most_notes];

static uint64_t random_state;
static uint64_t digest;
static long long values;
static long long finite_values;

extern int omp_get_max_threads(void) __attribute__((weak));

static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 31)) * 0x9e3779b97f4a7c15;
  return bits ^ (bits >> 29);
}

static void write_list(FILE* file, const char* name, const long* list) {
  fprintf(file, ", \"%s\": [", name);
  for (int i = 0; i < notes; ++i) fprintf(file, "%s%ld", i > 0 ? ", " : "", list[i]);
  fprintf(file, "]");
}

/* Writes a temporary file and renames it, so that a result is whole or absent. */
static void write_result(const char* end, long long time) {
  const char* path = getenv("PERFCAST_TUNE_RESULT");
  char* draft = NULL;
  if (path == NULL || getpid() != process) return;
  while (atomic_flag_test_and_set(&ending)) pause();
  FILE* file = asprintf(&draft, "%s.%d", path, (int)process) < 0 ? NULL : fopen(draft, "w");
  if (file == NULL) return;
  fprintf(file,
          "{\"end\": \"%s\", \"nanoseconds\": %lld, \"calls\": %lld, \"heaviest_call\": %lld, "
          "\"processors\": %d, \"digest\": %llu, \"values\": %lld, \"finite_values\": %lld",
          end, time, calls, heaviest_call, processors, (unsigned long long)digest, values,
          finite_values);
  write_list(file, "first", first);
  write_list(file, "typical", typical);
  write_list(file, "least", least);
  fprintf(file, "}\n");
  if (fclose(file) == 0) rename(draft, path);
}

static void end(const char* why, long long time) {
  write_result(why, time);
  _exit(0);
}

static void* watch(void* unused) {
  while (getppid() == parent) {
    usleep(20000);
    const long long before = total;
    const long long start = began;
    const long long spent = before + (start != 0 ? now() - start : 0);
    if (limit != 0 && spent > limit) end("late", spent);
  }
  _exit(1);
  return unused;
}

static void at_exit(void) { write_result("exit", total); }

__attribute__((constructor)) static void set_up(void) {
  char* words = getenv("PERFCAST_TUNE");
  cpu_set_t allowed;
  pthread_t watcher;
  if (words == NULL) return;
  last_call = strtoll(words, &words, 10);
  limit = strtoll(words, &words, 10);
  data = strtoll(words, &words, 10);
  process = getpid();
  parent = getppid();
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) processors = CPU_COUNT(&allowed);
  atexit(at_exit);
  pthread_create(&watcher, NULL, watch, NULL);
}

void perfcast_tune_note(long value) {
  if (noted < most_notes) current[noted++] = value;
}

int perfcast_tune_chosen(void) { return data != 0 && calls + 1 == last_call; }

/* A small perturbation keeps a matrix's condition number, but breaks up smooth data. */
long double perfcast_tune_shake(long double value, int floating) {
  const uint64_t bits = scramble(scramble(++random_state));
  const double share = (double)(bits >> 11) / 9007199254740992.0;
  if (!floating) return data == 1 ? value : (long double)(1 + bits % 4);
  return data == 1 ? value + (value == 0 ? 1 : value) * share / 4096 : 0.25 + share;
}

/* An OpenMP run-time pins its own threads. */
static void pin(void) {
  cpu_set_t one;
  const int processor = sched_getcpu();
  if (omp_get_max_threads != NULL || processor < 0) return;
  CPU_ZERO(&one);
  CPU_SET(processor, &one);
  sched_setaffinity(0, sizeof one, &one);
}

void perfcast_tune_start(void) {
  if (calls == 0) pin();
  if (atomic_exchange(&began, now()) != 0) end("threads", 0);
}

int perfcast_tune_stop(void) {
  const long long time = now() - atomic_exchange(&began, 0);
  total += time;
  notes = noted;
  noted = 0;
  for (int i = 0; i < notes; ++i) {
    if (calls == 0 || current[i] < least[i]) least[i] = current[i];
    if (calls == 0) first[i] = current[i];
    if (time > heaviest_time) typical[i] = current[i];
  }
  ++calls;
  if (time > heaviest_time) {
    heaviest_time = time;
    heaviest_call = calls;
  }
  return last_call != 0 ? calls == last_call : total > enough;
}

/* The sign and payload of a NaN are the compiler's choice, so all count alike. */
void perfcast_tune_mix(long double value) {
  const double high = (double)value;
  const double parts[2] = {high, __builtin_isfinite(high) ? (double)(value - high) : 0};
  uint64_t bits[2] = {1, 1};
  if (!__builtin_isnan(high)) memcpy(bits, parts, sizeof bits);
  digest = scramble(digest + bits[0]) + bits[1];
  ++values;
  finite_values += __builtin_isfinite(high) != 0;
}

void perfcast_tune_end(void) { end("done", total); }
