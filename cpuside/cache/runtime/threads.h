// Tracks the process's threads from its start to its end. Marks in their traces, such as barriers
// and joins, let the reader divide the run into phases.
#pragma once

#include <pthread.h>

#include "cpuside/cache/runtime/blocks.h"
#include "cpuside/cache/runtime/recorder.h"

namespace perfcast::cache::runtime {

// Never freed, so that any thread may hold on to it.
struct Thread {
  format::Thread fact{};
  Thread* earlier = nullptr;  // in the list of all threads

  // Identifies the thread's mappings. It follows from the creator's key and from how many of the
  // creator's threads are unjoined, so it does not depend on timing. A join frees it for reuse.
  uint64_t key = 0;
  uint64_t key_number = 0;
  Thread* creator = nullptr;
  uint64_t keys_given = 0;
  Thread* joined = nullptr;  // its threads whose keys are free, linked by `next_joined`
  Thread* next_joined = nullptr;
  uint64_t children = 0;
  uint64_t batch = 0;

  void* (*start)(void*) = nullptr;
  void* argument = nullptr;
  size_t stack_bytes = 0;            // zero if the app supplied the stack
  Thread* previous_owner = nullptr;  // the thread before it with the same pthread_t
  int exit_rounds = 0;
  bool is_joined = false;

  unsigned scopes = 0;       // perfcast_begin calls that are open
  unsigned forks = 0;        // perfcast_fork calls that are open
  Thread* master = nullptr;  // of an OpenMP worker
  Thread* next_worker = nullptr;
  AllocationState allocation;

  SpinLock lock;  // guards the rest, and the recorder's contents
  Recorder* recorder = nullptr;
  bool inherits_scope = false;
  uint64_t region = 0;  // a master's count of regions; the one that a worker is in or waits for
  Thread* workers = nullptr;
};

// The first call starts the recording. Null if this thread does not record.
Thread* current_thread();
// The same, but it starts nothing, and is null inside the run-time library itself.
Thread* thread_if_recording();

perfcast_word* refill_buffer();
// Encodes the thread's records, before their addresses are given to another region.
void drain(Thread& self);
void begin_scope(Thread& self);
void end_scope(Thread& self);

void mark_barrier(Thread& self);
void fork_region(Thread& self);
void join_region(Thread& self);

using ThreadStart = void* (*)(void*);
int create_thread(Thread& self, decltype(&::pthread_create) create, pthread_t* handle,
                  const pthread_attr_t* attributes, ThreadStart start, void* argument);
int join_thread(Thread& self, int (*join)(pthread_t, void**), pthread_t handle, void** result);

// For a fork that runs no pthread_atfork handlers. Call GlobalLock::acquire before that fork.
void after_fork(bool in_child);

// Writes what every thread has, and ends the recording.
void finish_process();

}  // namespace perfcast::cache::runtime
