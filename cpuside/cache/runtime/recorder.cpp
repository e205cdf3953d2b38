#include "cpuside/cache/runtime/recorder.h"

#include <algorithm>
#include <cstring>

namespace perfcast::cache::runtime {
namespace {

// There are several, so that threads seldom write to the same cache lines.
constexpr size_t spare_buffers = 64;
char spare_memory[(spare_buffers + 1) * PFC_BUFFER_BYTES];
std::atomic<unsigned> spares_taken;
thread_local perfcast_word* spare;
thread_local perfcast_word* before_spare;

template <class T>
T* aligned_for_buffers(void* memory) {
  return reinterpret_cast<T*>(static_cast<char*>(memory) +
                              (0 - address_of(memory)) % PFC_BUFFER_BYTES);
}

bool is_in_discard_buffer() {
  return spare != nullptr && address_of(perfcast_next) - address_of(spare) <= PFC_BUFFER_BYTES;
}

}  // namespace

std::atomic<bool> only_in_scopes = false;
std::atomic<uint64_t> interruptions = 0;

perfcast_word* discard_buffer() {
  if (spare == nullptr) {
    spare = aligned_for_buffers<perfcast_word>(spare_memory) +
            spares_taken++ % spare_buffers * (PFC_BUFFER_BYTES / sizeof(perfcast_word));
  }
  if (!is_in_discard_buffer()) before_spare = perfcast_next;
  return spare;
}

void leave_discard_buffer() {
  if (is_in_discard_buffer()) perfcast_next = before_spare;
}

Recorder* Recorder::create(uint32_t thread, bool inside) {
  void* memory = map_pages(sizeof(Recorder) + PFC_BUFFER_BYTES);
  if (memory == nullptr) return nullptr;
  // No constructor, which would touch every page: all zeros is the state to begin with.
  auto* recorder = aligned_for_buffers<Recorder>(memory);
  recorder->memory_ = memory;
  recorder->next_ = &perfcast_next;
  recorder->at_ = recorder->kept_ = recorder->buffer_ = recorder->ring_;
  recorder->inside_ = inside;
  recorder->encoder_.begin(thread);
  perfcast_next = nullptr;
  return recorder;
}

void Recorder::destroy() {
  perfcast_next = nullptr;
  encoder_.release();
  unmap_pages(memory_, sizeof(Recorder) + PFC_BUFFER_BYTES);
}

// An access that a signal handler interrupts can set the thread back, even to an earlier buffer.
const Record* Recorder::position() const {
  const auto* next = reinterpret_cast<const Record*>(__atomic_load_n(next_, __ATOMIC_ACQUIRE));
  const bool in_buffer = address_of(next) - address_of(buffer_) <= PFC_BUFFER_BYTES;
  return std::max<const Record*>(at_, in_buffer ? next : buffer_);
}

perfcast_word* Recorder::refill() {
  const Record* end = buffer_ + buffer_records;
  if (perfcast_next == nullptr) return reinterpret_cast<perfcast_word*>(buffer_);
  const bool flushes = ++refills_ % refills_per_flush == 0;
  if (keeps() && position() == end) {
    at_ = finder_.encode(at_, end, flushes, encoder_);
    buffer_ += buffer_records;
    if (buffer_ == std::end(ring_)) {
      buffer_ = ring_ + history_buffers * buffer_records;
      std::memcpy(buffer_ - LoopFinder::history, end - LoopFinder::history,
                  LoopFinder::history * sizeof(Record));
      at_ = buffer_ - (end - at_);
    }
  } else {
    if (keeps()) ++interruptions;
    drain();
    at_ = buffer_;
  }
  if (flushes) encoder_.flush();
  kept_ = buffer_;
  perfcast_next = nullptr;
  return reinterpret_cast<perfcast_word*>(buffer_);
}

// Forgets the records from outside, so that a loop of calls to a traced function is still a loop.
void Recorder::enter() {
  if (!keeps()) {
    const Record* kept = std::max(at_, kept_);
    perfcast_next =
        kept == buffer_ ? nullptr : reinterpret_cast<perfcast_word*>(buffer_ + (kept - buffer_));
  }
  inside_ = true;
}

void Recorder::leave() {
  kept_ = position();
  inside_ = false;
}

void Recorder::drain() {
  at_ = finder_.encode(at_, keeps() ? position() : std::max(at_, kept_), true, encoder_);
}

void Recorder::drain_and_set(bool inside) {
  drain();
  at_ = kept_ = position();
  inside_ = inside;
}

}  // namespace perfcast::cache::runtime
