// A CPU, as docs/machines.md describes it. Sizes are bytes; times are cycles of the core's clock.
#pragma once

#include "machines/core.h"
#include "machines/gpu.h"

namespace perfcast::machines {

enum class Prefetcher : uint8_t { none, next_line, stride };

struct CpuLevel : CacheLevel {
  bool shared = false;  // among threads; else each has its own. No private level follows a shared.
  Prefetcher prefetcher = Prefetcher::none;
  uint32_t prefetch_distance = 1;  // in lines or strides
};

struct Cpu {
  std::string name;
  std::string title;
  std::string sources;
  std::string validation;
  std::vector<std::string> changes;  // the options applied

  std::vector<CpuLevel> levels;  // none has sectors; empty if it has no caches
  uint32_t dram_latency = 0;

  Core core;
  std::string core_sources;  // follows "figures from"; says so if the core is another CPU's
  std::string llvm_name;     // as after -mcpu; empty if LLVM has no model of it
};

}  // namespace perfcast::machines
