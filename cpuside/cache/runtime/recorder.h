// One thread's records, from the buffers that rewritten code fills to the encoder.
//
// The buffers follow one another in a ring, so that the loop finder can look back across a refill.
// Another thread may drain the records, and never writes to this one's `perfcast_next`.
#pragma once

#include "cpuside/cache/runtime/cache_prelude.h"
#include "cpuside/cache/runtime/loop_finder.h"

namespace perfcast::cache::runtime {

// Whether only what lies between perfcast_begin and perfcast_end is kept.
extern std::atomic<bool> only_in_scopes;
// How often a signal handler's accesses have cost a thread some records.
extern std::atomic<uint64_t> interruptions;

// A buffer whose records are discarded, for a thread that cannot record now.
perfcast_word* discard_buffer();
// If this thread is in that buffer, returns it to where it was before.
void leave_discard_buffer();

class Recorder {
 public:
  // For the calling thread. Null if there is no memory.
  static Recorder* create(uint32_t thread, bool inside);
  void destroy();

  // Only its own thread may call these three. `enter` and `leave` begin and end a traced scope.
  perfcast_word* refill();
  void enter();
  void leave();

  // Encodes every record so far.
  void drain();
  // The same, and then the thread is inside or outside what is traced.
  void drain_and_set(bool inside);
  bool is_inside() const { return inside_; }
  Encoder& encoder() { return encoder_; }

 private:
  static constexpr size_t buffer_records = PFC_BUFFER_BYTES / sizeof(Record);
  static constexpr size_t history_buffers = 2;
  static constexpr size_t ring_buffers = 12;
  // Everything is written after this many refills, so that a crash loses little.
  static constexpr uint32_t refills_per_flush = 1 << 14;
  static_assert(history_buffers * buffer_records >= LoopFinder::history);

  bool keeps() const { return inside_ || !only_in_scopes.load(std::memory_order_relaxed); }
  const Record* position() const;

  Record ring_[ring_buffers * buffer_records];  // first, for its alignment
  void* memory_;
  perfcast_word* const* next_;  // the thread's perfcast_next; null there means an empty buffer
  Record* buffer_;
  const Record* at_;    // the first record that the loop finder has not decided on
  const Record* kept_;  // outside what is traced: the end of the records from inside
  bool inside_;
  uint32_t refills_;
  LoopFinder finder_;
  Encoder encoder_;
};

}  // namespace perfcast::cache::runtime
