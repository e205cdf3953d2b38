// Turns one thread's accesses into the items of the stored format, and writes them in chunks.
#pragma once

#include "cpuside/cache/runtime/memory_map.h"

namespace perfcast::instrument {

// As cache_prelude.h writes it.
struct Record {
  uint64_t address;
  uint64_t word;
};

// Lives in zeroed memory, most of which is never touched.
class Encoder {
 public:
  void begin(uint32_t thread);
  void singles(const Record* begin, const Record* end);
  // `first` is the first iteration, and has `period` records, as `strides` has.
  void loop(const Record* first, const int64_t* strides, uint32_t period, uint64_t iterations);
  void mark(format::Op op, uint64_t value);
  // What follows, if anything, belongs to this parallel region of the thread's master.
  void await(uint64_t region) { awaited_ = region; }
  void flush();
  void release() { compressor_.release(); }

  // Whether it has made an access, or started threads that may have.
  bool matters() const { return matters_; }
  // Whether there has been an item since the last `await`.
  bool has_begun_region() const { return awaited_ == 0; }

 private:
  struct Reference {
    uint64_t word;
    RegionId region;
    uint32_t number;    // plus one; zero in a free place
    uint64_t previous;  // the real address of its last access, or where its last loop began
    uint64_t iterations;
  };
  static constexpr size_t ref_places = 2 * format::most_refs;
  // Room for a loop of the longest period, with all its references new.
  static constexpr size_t flush_bytes = format::most_chunk_bytes - (64 << 10);

  void part_of_loop(const Record* first, const int64_t* strides, uint32_t period, uint64_t from,
                    uint64_t count);
  void prepare(uint32_t accesses);
  Reference& ref_for(uint64_t word, RegionId region);
  void define(Reference& ref, uint64_t word, RegionId region);
  void put(uint64_t number);
  void put_op(format::Op op) { put(static_cast<uint64_t>(op) << 3 | format::op_tag); }
  static uint8_t* put_access(uint8_t* out, Reference& ref, uint64_t address);

  uint32_t thread_;
  bool matters_;
  uint64_t awaited_;
  uint32_t ref_count_;
  uint8_t* out_;
  Compressor compressor_;
  Reference* found_refs_[format::longest_period];
  RegionId loop_regions_[format::longest_period];
  uint8_t items_[format::most_chunk_bytes];
  Reference refs_[ref_places];
};

}  // namespace perfcast::instrument
