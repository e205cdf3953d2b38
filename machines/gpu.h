// A GPU, as docs/formats/machine.md describes it. Sizes are bytes; times are cycles of the SM's
// clock.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfcast::machines {

enum class Replacement : uint8_t { lru, fifo, lfu, mru, random, plru, cycle };
enum class WritePolicy : uint8_t { back, back_no_allocate, through, through_no_allocate, evict };
enum class Indexing : uint8_t { modulo, exclusive_or, polynomial };
enum class Scheduler : uint8_t { round_robin, oldest };
enum class InstructionSet : uint8_t { nvptx, amdgcn };
// How local memory serves 8 or 16 bytes for each lane: a half or a quarter of the warp at a time,
// with an extra wavefront for each quarter, or with two such parts at once if lanes share in pairs.
enum class WideAccesses : uint8_t { split, conflicting, paired };

inline constexpr uint32_t max_sectors = 8;  // in a line

struct CacheLevel {
  std::string name;
  uint64_t size = 0;
  uint32_t ways = 1;
  uint32_t line = 64;
  uint32_t sector = 64;  // the unit that is filled and counted
  Replacement policy = Replacement::lru;
  std::vector<uint32_t> victims;  // Replacement::cycle: the ways that a set evicts, in turn
  WritePolicy write = WritePolicy::back;
  bool write_fetch = true;  // whether a write that allocates reads the sector from below
  Indexing index = Indexing::modulo;
  std::vector<uint32_t> xor_bits;  // per bit of the set number, the line-address bit mixed into it
  uint32_t slices = 1;
  uint32_t copies = 1;         // partitions that each hold their own copy of the data
  uint64_t host_fill = 0;      // how many bytes of the host's writes stay in this cache
  uint32_t latency = 0;        // of a load that hits here
  uint32_t jitter = 0;         // up to this much is added to the latency at random
  uint32_t mshrs = 0;          // how many misses can be in flight at once
  bool in_flight_hits = true;  // whether reading a line that is in flight counts as a hit
  double bytes_per_cycle = 0;  // per SM for the first level, and in total for the others
  uint32_t fetch = 0;          // a read that misses brings in at least this much

  uint64_t lines() const { return size / copies / line; }
  uint64_t sets() const { return lines() / ways; }
  bool write_allocates() const {
    return write == WritePolicy::back || write == WritePolicy::through;
  }
};

struct LocalMemory {
  uint64_t size = 0;  // per SM
  uint32_t banks = 32;
  uint32_t bank_bytes = 4;
  uint32_t latency = 0;
  uint64_t reserved = 0;            // what the driver takes for each work-group
  std::vector<uint64_t> carveouts;  // the sizes that it can take out of L1, if they share storage
  uint32_t unit = 1;                // a work-group's share is a multiple of this
  WideAccesses wide_accesses = WideAccesses::split;
  double bytes_per_cycle = 0;
};

// What only the predicted time depends on. docs/gpu/time-model.md says how each is used.
struct Speeds {
  // Results per cycle and SM, as Gpu::single_lanes.
  double integer_lanes = 0;
  double multiply_lanes = 0;
  double special_lanes = 0;
  double conversion_lanes = 0;
  double memory_lanes = 0;
  double arithmetic_latency = 0;
  double three_operand_cycles = 0;  // for a scheduler to read three registers
  double barrier_cycles = 0;

  double l1_lines_per_cycle = 0;
  double l2_bytes_per_sm = 0;  // per cycle
  double atomic_cycles = 0;    // between two atomics on one address
  double dram_efficiency = 0;
  double dram_mixed_efficiency = 0;  // with reads and writes
  uint64_t constant_cache_bytes = 0;

  double launch_microseconds = 0;
  double group_cycles = 0;     // from one work-group's end to the start of the next in its place
  double dispatch_cycles = 0;  // between the starts of two work-groups anywhere on the GPU
  double store_cycles = 0;     // for which a warp waits for its stores before it ends

  double link_gb_per_second = 0;  // to the host
  double link_microseconds = 0;

  double error_percent = 0;  // the mean error that was measured for it; 0 if none was
};

// What `record --as` tells an app.
struct Identity {
  std::string device;
  std::string vendor;
  uint32_t vendor_id = 0;
  uint64_t local_per_group = 0;
  std::vector<uint32_t> compute_capability;
};

struct Gpu {
  std::string name;
  std::string title;
  std::string sources;
  std::string validation;
  std::vector<std::string> changes;  // the --set and --cache options applied

  uint32_t sms = 1;
  uint32_t warp_width = 32;
  uint32_t max_warps = 0;   // per SM
  uint32_t max_groups = 0;  // per SM
  uint32_t max_group_size = 0;
  uint32_t default_group_size = 0;  // the largest, for a kernel that requires no size
  InstructionSet instruction_set = InstructionSet::nvptx;
  uint32_t partitions = 1;     // of an SM; each has a scheduler and a share of the registers
  uint32_t max_registers = 0;  // per work-item
  uint32_t registers = 0;      // 32-bit, per SM
  uint32_t register_unit = 0;  // a warp's registers are allotted in multiples of this
  Scheduler scheduler = Scheduler::oldest;
  uint32_t burst = 1;        // requests that a warp may issue before the scheduler chooses again
  uint32_t unroll = 1;       // iterations of a simple loop whose loads the compiler issues together
  uint32_t issue_width = 1;  // warp instructions per cycle and SM
  uint32_t sector = 32;      // the unit in which a request's traffic is counted
  bool images_use_l1 = true;
  bool global_loads_use_l1 = true;  // those of read-only buffers always do
  double clock_mhz = 0;
  double single_lanes = 0;  // floating-point results per cycle and SM
  double double_lanes = 0;

  LocalMemory local;
  std::vector<CacheLevel> levels;  // the first belongs to each SM; the others are shared
  uint32_t dram_latency = 0;
  double dram_gb_per_second = 0;
  Identity identity;
  Speeds speeds;

  double dram_bytes_per_cycle() const { return dram_gb_per_second * 1e3 / clock_mhz; }
};

}  // namespace perfcast::machines
