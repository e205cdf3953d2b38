// Spends 50%, 30% and 20% of SECONDS in three loops, and prints what each really took by its
// thread's own clock. Also built as the library that it opens.
//   known_shares plain|threads|child SECONDS
//   known_shares library SECONDS LIBRARY COPY
//   known_shares work ROUNDS      a fixed amount of work, by the wall clock
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double now(void) { return seconds_on(CLOCK_THREAD_CPUTIME_ID); }

// Starting from the frame's address makes the compiler set the frame up before the loop.
#define LOOP(name, term)                                             \
  __attribute__((noinline)) void name(void) {                        \
    uint64_t value = (uint64_t)__builtin_frame_address(0);           \
    for (int i = 0; i < 500000; ++i) value = value * value + (term); \
    __asm__ volatile("" : : "r"(value));                             \
  }
LOOP(first, 12345)
LOOP(second, 23457)
LOOP(third, 34567)

struct Part {
  const char* name;
  void (*loop)(void);
  double seconds;
};

__attribute__((noinline)) void* spend(void* argument) {
  const struct Part* part = argument;
  const double start = now();
  while (now() - start < part->seconds) part->loop();
  dprintf(STDOUT_FILENO, "%s %f\n", part->name, now() - start);
  return NULL;
}

int main(int count, char** words) {
  if (count < 3) return 2;
  const double amount = strtod(words[2], NULL);
  struct Part parts[] = {{"first", first, 0.5 * amount},
                         {"second", second, 0.3 * amount},
                         {"third", third, 0.2 * amount}};
  if (strcmp(words[1], "work") == 0) {
    const double start = seconds_on(CLOCK_MONOTONIC);
    for (int i = 0; i < amount; ++i) first();
    printf("%f\n", seconds_on(CLOCK_MONOTONIC) - start);
  } else if (strcmp(words[1], "threads") == 0) {
    pthread_t threads[3];
    for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, spend, &parts[i]);
    for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  } else if (strcmp(words[1], "child") == 0) {
    spend(&parts[0]);
    spend(&parts[fork() == 0 ? 1 : 2]);
    wait(NULL);
  } else if (strcmp(words[1], "library") == 0 && count == 5) {
    spend(&parts[0]);
    for (int i = 1; i < 3; ++i) {  // the second library takes the addresses of the first
      void* library = dlopen(words[2 + i], RTLD_NOW);
      parts[i].loop = (void (*)(void))dlsym(library, parts[i].name);
      spend(&parts[i]);
      dlclose(library);
    }
  } else {
    for (int i = 0; i < 3; ++i) spend(&parts[i]);
  }
  return 0;
}
