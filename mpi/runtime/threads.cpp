// Threads that the program starts. They use the globals of whichever rank is running, so they may
// live only between two of their rank's MPI calls.

#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>

#include <atomic>

#include "mpi/runtime/world.h"

namespace perfcast::mpi {
namespace {

std::atomic<int> alive;

template <class Result>
struct Start {
  Result (*function)(void*);
  void* argument;

  // pthread_exit unwinds through this too.
  static Result run(void* address) {
    const auto end = [](Start* start) {
      delete start;
      --alive;
    };
    const std::unique_ptr<Start, decltype(end)> start(static_cast<Start*>(address));
    return start->function(start->argument);
  }
};

// Before the ranks run, threads are ours or a library's.
template <class Result, class... First>
int create(const char* name, Result (*function)(void*), void* argument, First... first) {
  auto* real =
      reinterpret_cast<int (*)(First..., Result (*)(void*), void*)>(::dlsym(RTLD_NEXT, name));
  if (perfcast_starts_threads == 0 || perfcast_globals == nullptr)
    return real(first..., function, argument);
  auto* start = new Start<Result>{function, argument};
  ++alive;
  const int error = real(first..., Start<Result>::run, start);
  if (error != 0) {
    delete start;
    --alive;
  }
  return error;
}

}  // namespace

void require_no_threads() {
  if (alive == 0) return;
  fail(
      "a thread that the program started is running during this call. A prediction can have "
      "threads only between MPI calls; join them first, or run with one thread");
}

}  // namespace perfcast::mpi

#pragma GCC visibility push(default)
extern "C" {

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                   void* argument) noexcept {
  return perfcast::mpi::create("pthread_create", function, argument, thread, attributes);
}

int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
  return perfcast::mpi::create("thrd_create", function, argument, thread);
}
}
#pragma GCC visibility pop
