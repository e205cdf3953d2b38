// Turns one thread's accesses into the items of the stored format, and writes them in chunks.
#pragma once

#include "cpuside/cache/runtime/memory_map.h"

namespace perfcast::cache::runtime {

// As cache_prelude.h writes it.
struct Record {
  uint64_t address;
  uint64_t word;
};

// Lives in zeroed memory, most of which is never touched.
class Encoder {
 public:
  void begin(uint32_t thread);
  void single_accesses(const Record* begin, const Record* end);
  // `first` holds iteration 0, and `strides` the steps. Both have `period` entries.
  // Encodes `count` iterations, starting with number `from`.
  void loop(const Record* first, const int64_t* strides, uint32_t period, uint64_t from,
            uint64_t count);
  void mark(format::Op op, uint64_t value);
  // What follows, if anything, belongs to this parallel region of the thread's master.
  void await(uint64_t region) { awaited_ = region; }
  void flush();
  void release() { compressor_.release(); }

  // Whether the thread has made an access, or started threads that may have.
  bool has_activity() const { return has_activity_; }
  // Whether there has been an item since the last `await`.
  bool has_begun_region() const { return awaited_ == 0; }

 private:
  struct Reference {
    uint64_t word;
    RegionId region;
    uint32_t number;    // plus one; zero in a free slot
    uint64_t previous;  // the real address of its last access, or where its last loop began
    uint64_t iterations;
  };
  static constexpr size_t ref_slots = 2 * format::max_refs;
  // Room for a loop of the longest period, with all its references new.
  static constexpr size_t flush_bytes = format::max_chunk_bytes - (64 << 10);

  void prepare(uint32_t accesses);
  Reference& ref_for(uint64_t word, RegionId region);
  void define(Reference& ref, uint64_t word, RegionId region);
  void put(uint64_t number);
  void put_op(format::Op op) { put(static_cast<uint64_t>(op) << 3 | format::op_tag); }
  static uint8_t* put_access(uint8_t* out, Reference& ref, uint64_t address);

  uint32_t thread_;
  bool has_activity_;
  uint64_t awaited_;
  uint32_t ref_count_;
  uint8_t* out_;
  Compressor compressor_;
  Reference* found_refs_[format::max_period];
  RegionId loop_regions_[format::max_period];
  uint8_t items_[format::max_chunk_bytes];
  Reference refs_[ref_slots];
};

}  // namespace perfcast::cache::runtime
